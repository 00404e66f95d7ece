//! Named tensors in PyTorch's layout, and their safetensors form.

use std::collections::{BTreeMap, HashMap};

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use safetensors::{Dtype, SafeTensors, tensor::TensorView};

use crate::{
    Error, Graph, Result,
    graph::{Parameter, Role, Start},
};

/// Several keys would be written in random order, so all metadata lies under this one.
const METADATA_KEY: &str = "lithoscope";

#[derive(Debug, Clone, PartialEq)]
pub struct Tensor {
    pub shape: Vec<usize>,
    pub data: Vec<f32>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Weights {
    pub tensors: BTreeMap<String, Tensor>,
}

impl Weights {
    /// Weights for training from scratch.
    pub fn random(graph: &Graph, seed: u64) -> Self {
        let mut random = Pcg64Mcg::seed_from_u64(seed);
        let tensors = (graph.parameters().iter())
            .map(|parameter| (parameter.name.clone(), start(parameter, &mut random)))
            .collect();
        Self { tensors }
    }

    /// A checkpoint's body under a new head.
    pub fn with_new_head(self, graph: &Graph) -> Result<Self> {
        let mut checkpoint = self;
        let mut random = Pcg64Mcg::seed_from_u64(0);
        let mut weights = Self::default();
        for parameter in graph.parameters() {
            let tensor = match parameter.role {
                Role::Head => Some(start(parameter, &mut random)),
                Role::Body | Role::Statistic => checkpoint.tensors.remove(&parameter.name),
            };
            let named = tensor.map(|tensor| (parameter.name.clone(), tensor));
            weights.tensors.extend(named);
            weights.get(parameter)?;
        }
        Ok(weights)
    }

    /// A parameter's values, if they are there, in its shape, and finite.
    pub(crate) fn get(&self, parameter: &Parameter) -> Result<&[f32]> {
        let Parameter { name, shape, .. } = parameter;
        let fault = match self.tensors.get(name) {
            None => "is missing".to_owned(),
            Some(tensor) if tensor.shape != *shape => {
                format!("has the shape {:?} instead of {shape:?}", tensor.shape)
            }
            // Folding, unlike `all`, is vectorised.
            Some(tensor) if !(tensor.data.iter()).fold(true, |all, x| all & x.is_finite()) => {
                "holds values that are not finite".to_owned()
            }
            Some(tensor) => return Ok(&tensor.data),
        };
        Err(Error::WrongWeights(format!("{name} {fault}")))
    }

    /// Reads a file's floating-point tensors, and the metadata that [`Self::to_safetensors`] took.
    pub fn from_safetensors(bytes: &[u8]) -> Result<(Self, Option<String>)> {
        let (_, header) = SafeTensors::read_metadata(bytes)?;
        let metadata = header.metadata().as_ref();
        let metadata = metadata.and_then(|keys| keys.get(METADATA_KEY)).cloned();
        let tensors = (SafeTensors::deserialize(bytes)?.iter())
            .filter_map(|(name, view)| Some((name.to_owned(), widen(&view)?)))
            .collect();
        Ok((Self { tensors }, metadata))
    }

    pub fn to_safetensors(&self, metadata: &str) -> Result<Vec<u8>> {
        let mut views = Vec::new();
        for (name, Tensor { shape, data }) in &self.tensors {
            let view = TensorView::new(Dtype::F32, shape.clone(), bytemuck::cast_slice(data))?;
            views.push((name, view));
        }
        let metadata = HashMap::from([(METADATA_KEY.to_owned(), metadata.to_owned())]);
        Ok(safetensors::serialize(views, Some(metadata))?)
    }
}

fn start(parameter: &Parameter, random: &mut Pcg64Mcg) -> Tensor {
    let len = parameter.shape.iter().product();
    let data = match parameter.start {
        Start::Constant(value) => vec![value; len],
        Start::Random { deviation } => {
            let bound = deviation * 3f32.sqrt();
            let draw = |_| random.random_range(-bound..bound);
            (0..len).map(draw).collect()
        }
    };
    let shape = parameter.shape.clone();
    Tensor { shape, data }
}

/// `None` for tensors that hold no real numbers, such as batch norm's counter.
fn widen(view: &TensorView) -> Option<Tensor> {
    fn each<const N: usize>(bytes: &[u8], read: impl Fn([u8; N]) -> f32) -> Vec<f32> {
        bytes.as_chunks().0.iter().copied().map(read).collect()
    }
    let bytes = view.data();
    let data = match view.dtype() {
        Dtype::F64 => each(bytes, |x| f64::from_le_bytes(x) as f32),
        Dtype::F32 => each(bytes, f32::from_le_bytes),
        Dtype::F16 => each(bytes, |x| half::f16::from_le_bytes(x).into()),
        Dtype::BF16 => each(bytes, |x| half::bf16::from_le_bytes(x).into()),
        _ => return None,
    };
    let shape = view.shape().to_vec();
    Some(Tensor { shape, data })
}
