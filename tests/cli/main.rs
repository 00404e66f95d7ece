//! The program as its users meet it: flags in, files and text out.

mod evaluate;
mod explain;
mod predict;
mod support;
mod train;
