//! Every kernel against a plain twin in f64, on odd shapes and on every instruction set here.

mod ablation;
mod chain;
mod convolution;
mod fixed;
mod product;
mod support;
mod tokens;
mod training;
