//! The CPU's executor.

use crate::{
    Batch, Error, Executor, Graph, Outputs, Precision, Request, Result, StepOutcome, Update,
    Weights,
};

pub struct CpuExecutor {
    graph: Graph,
    weights: Weights,
}

impl CpuExecutor {
    pub fn new(graph: Graph, weights: &Weights, _precision: Precision) -> Result<Self> {
        for parameter in graph.parameters() {
            weights.get(parameter)?;
        }
        let weights = weights.clone();
        Ok(Self { graph, weights })
    }
}

impl Executor for CpuExecutor {
    fn graph(&self) -> &Graph {
        &self.graph
    }
    fn run(&self, _: &Request) -> Result<Outputs> {
        Err(Error::Invalid("the CPU has no kernels yet".into()))
    }
    fn train_step(&mut self, _: &Batch, _: &Update) -> Result<StepOutcome> {
        Err(Error::Invalid("the CPU has no kernels yet".into()))
    }
    fn weights(&self) -> Weights {
        self.weights.clone()
    }
    fn set_weights(&mut self, weights: &Weights) -> Result<()> {
        self.weights = weights.clone();
        Ok(())
    }
}
