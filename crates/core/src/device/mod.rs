//! Which processor runs a network.

#[cfg(feature = "gpu")]
mod trial;

use lithoscope_network::{CpuExecutor, Executor, Graph, Precision, Weights};
use serde::{Deserialize, Serialize};

use crate::Result;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Device {
    /// The CPU, until a choice has been made for some work.
    #[default]
    Auto,
    Cpu,
    /// Any adapter, a software one too.
    Gpu,
}

/// What a network is about to be given.
#[derive(Debug, Clone, Copy)]
#[cfg_attr(
    not(feature = "gpu"),
    expect(dead_code, reason = "there is nothing to choose")
)]
pub(crate) struct Workload {
    pub views: f64,
    pub learns: bool,
}

/// A device, and the sentence that says why, if there was a choice.
pub type Choice = (Device, Option<String>);

impl Device {
    pub(crate) fn executor(
        self,
        graph: Graph,
        weights: &Weights,
        precision: Precision,
    ) -> Result<Box<dyn Executor>> {
        Ok(match self {
            #[cfg(feature = "gpu")]
            Self::Gpu => Box::new(lithoscope_gpu::GpuExecutor::new(graph, weights, precision)?),
            _ => Box::new(CpuExecutor::new(graph, weights, precision)?),
        })
    }

    #[cfg(feature = "gpu")]
    pub(crate) fn choose(
        self,
        graph: &Graph,
        precision: Precision,
        work: Workload,
    ) -> Result<Choice> {
        let (device, reason) = match self {
            Self::Cpu => return Ok((self, None)),
            Self::Gpu => (
                self,
                format!("Computing on {}.", lithoscope_gpu::Gpu::get()?.name),
            ),
            Self::Auto => match trial::repays(graph, precision, work) {
                Ok(reason) => (Self::Gpu, format!("Computing on {reason}.")),
                Err(reason) => (Self::Cpu, format!("Computing on the CPU: {reason}.")),
            },
        };
        Ok((device, Some(reason)))
    }

    #[cfg(not(feature = "gpu"))]
    pub(crate) fn choose(self, _: &Graph, _: Precision, _: Workload) -> Result<Choice> {
        let problem = "this Lithoscope was built without the GPU's back end; install a release, \
                       or build it with --features gpu";
        match self {
            Self::Gpu => Err(crate::Error::Setting(problem.to_owned())),
            _ => Ok((Self::Cpu, None)),
        }
    }
}
