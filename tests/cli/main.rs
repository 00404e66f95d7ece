//! The program as its users meet it: flags in, files and text out.

mod audit;
mod corrections;
mod demo;
mod device;
mod evaluate;
mod explain;
mod frozen;
mod log;
mod map;
mod mishaps;
mod names;
mod portable;
mod predict;
mod recipes;
mod serve;
mod study;
mod support;
mod tiles;
mod train;
mod trust;
