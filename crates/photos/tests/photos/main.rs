//! The crate as its callers meet it: files on disk in, photos, collections and views out.

mod audit;
mod copies;
mod decoding;
mod layouts;
mod properties;
mod specimens;
mod splits;
mod support;
mod tables;
mod tiles;
mod views;
