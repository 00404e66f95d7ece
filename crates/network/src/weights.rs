//! Named tensors in PyTorch's layout, and their safetensors form.

use std::collections::{BTreeMap, HashMap};

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;
use safetensors::{Dtype, SafeTensors, tensor::TensorView};

use crate::{
    Error, Graph, Result,
    checksum::{CHECKSUM, checksum},
    graph::{Parameter, Start},
    narrow::{Narrow, SCALES, widened},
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
        let tensors = (graph.parameters().par_iter().enumerate())
            .map(|(id, parameter)| {
                let tensor = Tensor::start(parameter, seed ^ (id as u64).rotate_right(16));
                (parameter.name.clone(), tensor)
            })
            .collect();
        Self { tensors }
    }

    /// A parameter's values, if they are there, in its shape, and finite.
    pub fn get(&self, parameter: &Parameter) -> Result<&[f32]> {
        let Parameter { name, shape, .. } = parameter;
        let fault = match self.tensors.get(name) {
            None => "is missing".to_owned(),
            Some(tensor) if tensor.shape != *shape || tensor.data.len() != parameter.elements() => {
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

    /// What [`Self::to_safetensors`] was given, from a file's header alone.
    pub fn metadata(bytes: &[u8]) -> Result<Option<String>> {
        let (_, header) = SafeTensors::read_metadata(bytes)?;
        let keys = header.metadata().as_ref();
        Ok(keys.and_then(|keys| keys.get(METADATA_KEY)).cloned())
    }

    /// Reads a file's floating-point tensors.
    pub fn from_safetensors(bytes: &[u8]) -> Result<Self> {
        let file = SafeTensors::deserialize(bytes)?;
        let views = file.tensors();
        if let (Ok(stated), Some(metadata)) = (file.tensor(CHECKSUM), Self::metadata(bytes)?)
            && stated.data() != checksum(&metadata, &views)
        {
            return Err(Error::Altered);
        }
        let wide = |view: TensorView| widen(view.dtype(), view.shape(), view.data());
        let read = |(name, view): (String, TensorView)| {
            let tensor = match view.dtype() {
                _ if name.ends_with(SCALES) => None,
                Dtype::I8 => {
                    let scales = wide(file.tensor(&format!("{name}{SCALES}")).ok()?)?;
                    widened(
                        view.shape(),
                        bytemuck::cast_slice(view.data()),
                        &scales.data,
                    )
                }
                _ => wide(view),
            };
            Some((name, tensor?))
        };
        let tensors = views.into_par_iter().filter_map(read).collect();
        Ok(Self { tensors })
    }

    pub fn to_safetensors(&self, metadata: &str) -> Result<Vec<u8>> {
        self.to_narrow_safetensors(metadata, &[])
    }

    /// With the tensors of these names in 8 bits. Each [can be narrowed](Tensor::can_be_narrowed).
    pub fn to_narrow_safetensors(&self, metadata: &str, narrow: &[&str]) -> Result<Vec<u8>> {
        let stored = Vec::from_iter(self.tensors.iter().map(|(name, tensor)| {
            (
                name,
                tensor,
                narrow.contains(&name.as_str()).then(|| Narrow::of(tensor)),
            )
        }));
        let mut views = Vec::new();
        for (name, Tensor { shape, data }, narrow) in &stored {
            let mut add = |suffix, dtype, shape: &[usize], bytes| {
                let view = TensorView::new(dtype, shape.to_vec(), bytes);
                view.map(|view| views.push((format!("{name}{suffix}"), view)))
            };
            match narrow {
                None => add("", Dtype::F32, shape, bytemuck::cast_slice(data))?,
                Some(Narrow { levels, scales }) => {
                    add("", Dtype::I8, shape, bytemuck::cast_slice(levels))?;
                    add(
                        SCALES,
                        Dtype::F32,
                        &shape[..1],
                        bytemuck::cast_slice(scales),
                    )?;
                }
            }
        }
        let sum = checksum(metadata, &views);
        views.push((
            CHECKSUM.to_owned(),
            TensorView::new(Dtype::U8, vec![8], &sum)?,
        ));
        let metadata = HashMap::from([(METADATA_KEY.to_owned(), metadata.to_owned())]);
        Ok(safetensors::serialize(views, Some(metadata))?)
    }
}

impl Tensor {
    pub(crate) fn start(parameter: &Parameter, seed: u64) -> Self {
        let (len, mut random) = (parameter.elements(), Pcg64Mcg::seed_from_u64(seed));
        let data = match parameter.start {
            Start::Constant(value) => vec![value; len],
            Start::Random { deviation } => {
                let bound = deviation * 3f32.sqrt();
                let draw = |_| bound * (2.0 * random.random::<f32>() - 1.0);
                (0..len).map(draw).collect()
            }
        };
        let shape = parameter.shape.clone();
        Self { shape, data }
    }
}

/// `None` for tensors that hold no real numbers, such as batch norm's counter.
pub(crate) fn widen(dtype: Dtype, shape: &[usize], bytes: &[u8]) -> Option<Tensor> {
    fn each<const N: usize>(bytes: &[u8], read: impl Fn([u8; N]) -> f32) -> Vec<f32> {
        bytes.as_chunks().0.iter().copied().map(read).collect()
    }
    let data = match dtype {
        Dtype::F64 => each(bytes, |x| f64::from_le_bytes(x) as f32),
        Dtype::F32 => each(bytes, f32::from_le_bytes),
        Dtype::F16 => each(bytes, |x| half::f16::from_le_bytes(x).into()),
        Dtype::BF16 => each(bytes, |x| half::bf16::from_le_bytes(x).into()),
        _ => return None,
    };
    let shape = shape.to_vec();
    Some(Tensor { shape, data })
}
