//! The program as its users meet it: flags in, files and text out.

mod demo;
mod evaluate;
mod explain;
mod predict;
mod support;
mod train;
