//! The GPU's executor: the same plans as the CPU's, run by kernels written in CubeCL.
//!
//! A [`GpuExecutor`] keeps weights, the optimiser's state and activations on the [`Gpu`]. For each
//! plan it has a workspace of buffers, and records the plan's launches once, to replay them.

mod device;
mod executor;
mod kernels;
mod launches;
mod learning;
mod parameters;
mod workspace;

pub use device::Gpu;
pub use executor::GpuExecutor;
