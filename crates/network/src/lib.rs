//! Networks: views in, scores out.
//!
//! An [`Architecture`] builds a [`Graph`], which is plain data. An [`Executor`] holds a graph with
//! its [`Weights`], and compiles a fused plan for whatever is asked of it.

mod ablation;
mod architectures;
mod checkpoint;
mod checksum;
mod cpu;
mod error;
mod executor;
pub mod graph;
mod narrow;
mod onnx;
mod optimizer;
pub mod plan;
mod positions;
mod pretrained;
mod weights;

pub use architectures::{Architecture, GraphSettings};
pub use cpu::{CpuExecutor, CpuSettings, StageTime};
pub use error::{Error, Result};
pub use executor::{Ablation, Batch, Executor, Outputs, Precision, Request, StepOutcome};
pub use graph::{Complexity, EMBEDDING, Graph, LOGITS};
pub use onnx::to_onnx;
pub use optimizer::{Optimizer, OptimizerState, Update};
pub use pretrained::{Hub, Pretrained};
pub use weights::{Tensor, Weights};
