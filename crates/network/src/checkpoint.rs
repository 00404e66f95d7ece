//! Starting a network from someone else's checkpoint.

use std::{collections::BTreeSet, fs, path::Path};

use pytorch_reader::{DType, PytorchReader};
use safetensors::Dtype;

use crate::{Error, Graph, Result, Tensor, Weights, graph::Role, weights::widen};

/// The first key of its EfficientNets and its MobileNet, where timm has another.
const TORCHVISIONS_STEM: &str = "features.0.0.weight";

impl Weights {
    /// Reads safetensors, or what `torch.save` wrote. Nothing in the file is executed.
    pub fn read_checkpoint(path: &Path) -> Result<Self> {
        let bytes = fs::read(path)?;
        // In safetensors, JSON follows the header's length.
        if bytes.get(8) == Some(&b'{') {
            return Self::from_safetensors(&bytes);
        }
        drop(bytes);
        let unreadable = |cause: &dyn ToString| Error::Checkpoint(cause.to_string());
        let reader = PytorchReader::new(path).map_err(|error| unreadable(&error))?;
        let mut weights = Self::default();
        for (name, tensor) in reader.into_tensors() {
            let dtype = match tensor.dtype() {
                DType::F64 => Dtype::F64,
                DType::F32 => Dtype::F32,
                DType::F16 => Dtype::F16,
                DType::BF16 => Dtype::BF16,
                _ => continue,
            };
            let bytes = tensor.read().map_err(|error| unreadable(&error))?;
            let tensor = widen(dtype, tensor.shape(), &bytes);
            weights.tensors.extend(tensor.map(|tensor| (name, tensor)));
        }
        Ok(weights)
    }

    /// A checkpoint's body under a new head. Its keys may be timm's or torchvision's.
    pub fn with_new_head(mut self, graph: &Graph) -> Result<Self> {
        self.unwrap_keys(graph);
        self.rename_torchvisions_keys(graph);
        self.add_dropped_auxiliaries(graph);
        let mut weights = Self::default();
        for parameter in graph.parameters() {
            let tensor = match parameter.role {
                Role::Head => Some(Tensor::start(parameter, 0)),
                Role::Body | Role::Statistic => self.tensors.remove(&parameter.name),
            };
            if let Some(mut tensor) = tensor {
                if let [1, tokens @ (2..), _] = parameter.shape[..] {
                    tensor.resample_positions(tokens);
                }
                // A layer over a whole image is a convolution to timm, and linear to torchvision.
                let flat = [
                    parameter.shape[0],
                    parameter.elements() / parameter.shape[0],
                ];
                if tensor.shape == flat {
                    tensor.shape.clone_from(&parameter.shape);
                }
                weights.tensors.insert(parameter.name.clone(), tensor);
            }
            weights.get(parameter)?;
        }
        Ok(weights)
    }

    /// Training scripts save the weights under a key of their own, or from inside a wrapper.
    /// Whatever stands before the first layer's name is that.
    fn unwrap_keys(&mut self, graph: &Graph) {
        let firsts = [&*graph.parameters()[0].name, TORCHVISIONS_STEM];
        let prefixes = self.tensors.keys().filter_map(|key| {
            let prefix = firsts.iter().find_map(|first| key.strip_suffix(first))?;
            (prefix.is_empty() || prefix.ends_with('.')).then_some(prefix)
        });
        let prefix = prefixes.min_by_key(|prefix| prefix.len());
        let prefix = prefix.unwrap_or_default().to_owned();
        let inner =
            |(name, tensor): (String, _)| Some((name.strip_prefix(&prefix)?.to_owned(), tensor));
        self.tensors = std::mem::take(&mut self.tensors)
            .into_iter()
            .filter_map(inner)
            .collect();
    }

    /// torchvision drops GoogLeNet's auxiliary heads as it loads the published weights.
    fn add_dropped_auxiliaries(&mut self, graph: &Graph) {
        for (logits, _) in graph.auxiliaries() {
            let head = graph.nodes()[*logits].name.split('.').next();
            let is_its = |name: &str| name.split('.').next() == head;
            if !self.tensors.keys().any(|name| is_its(name)) {
                let own = graph.parameters().iter().filter(|each| is_its(&each.name));
                let fresh = own.zip(0..);
                let fresh =
                    fresh.map(|(each, seed)| (each.name.clone(), Tensor::start(each, seed)));
                self.tensors.extend(fresh);
            }
        }
    }

    /// Where timm names its modules, torchvision numbers them under `features` and `classifier`.
    /// The order is the same, and the shapes are checked afterwards.
    fn rename_torchvisions_keys(&mut self, graph: &Graph) {
        let module = |key: &str| key.rsplit_once('.').unwrap_or_default().0.to_owned();
        let theirs: BTreeSet<_> = self.tensors.keys().map(|key| module(key)).collect();
        let mut theirs = Vec::from_iter(theirs);
        let mut ours: Vec<_> = graph
            .parameters()
            .iter()
            .map(|each| module(&each.name))
            .collect();
        ours.dedup();
        let is_numbered =
            |path: &String| path.starts_with("features.") || path.starts_with("classifier.");
        if theirs.len() != ours.len() || !theirs.iter().all(is_numbered) {
            return;
        }
        theirs.sort_by_cached_key(|path| {
            let parts = path
                .split('.')
                .map(|part| part.parse::<u32>().map_err(|_| part.to_owned()));
            (path.starts_with("classifier"), parts.collect::<Vec<_>>())
        });
        let rename = |(key, tensor): (String, _)| {
            let (path, leaf) = key.rsplit_once('.')?;
            let position = theirs.iter().position(|theirs| theirs == path)?;
            Some((format!("{}.{leaf}", ours[position]), tensor))
        };
        self.tensors = std::mem::take(&mut self.tensors)
            .into_iter()
            .filter_map(rename)
            .collect();
    }
}
