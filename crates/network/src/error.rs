use std::path::PathBuf;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no {kind} named {name:?}; choose from {}", known.join(", "))]
    UnknownName {
        kind: &'static str,
        name: String,
        known: Vec<String>,
    },
    #[error("the file is not in the safetensors format, or is damaged ({0})")]
    Safetensors(#[from] safetensors::SafeTensorError),
    #[error(
        "the file has changed since it was written, or is damaged. Copy it again; or, if you \
         edited it on purpose, remove its tensor `checksum`"
    )]
    Altered,
    #[error(transparent)]
    Read(#[from] std::io::Error),
    #[error("the file is neither safetensors nor a PyTorch checkpoint, or is damaged ({0})")]
    Checkpoint(String),
    #[error(
        "{0} has no pretrained weights that can be downloaded by name. Pass torchvision's .pth file \
         with --weights FILE, or train from random weights with --weights none"
    )]
    NoPretrained(&'static str),
    #[error("the weights do not fit this architecture: {0}")]
    WrongWeights(String),
    #[error(
        "could not download the pretrained weights: {cause}.\n\
         Without a network, fetch {url} on another machine and pass it with --weights FILE, \
         or train from random weights with --weights none"
    )]
    Download { url: String, cause: String },
    #[error("could not use {}: {source}. Set HF_HOME to a folder that can be written", path.display())]
    Cache {
        path: PathBuf,
        source: std::io::Error,
    },
    #[error("could not reserve {megabytes} MB of memory; use a smaller --batch")]
    OutOfMemory { megabytes: usize },
    #[error(
        "this network is frozen: no gradient passes through its layer {0:?}. It cannot be \
         fine-tuned, and its heatmaps must read its default layer"
    )]
    Frozen(String),
    #[error(
        "found no GPU to use ({0}). Install its Vulkan, Metal or DirectX 12 driver, or use --device cpu"
    )]
    NoGpu(String),
    #[error(
        "the GPU ran out of memory or stopped answering ({0}). Use a smaller --batch or --device \
         cpu; a training that is run again goes on from its last saved epoch"
    )]
    Gpu(String),
    #[error("the loss is not a finite number")]
    NonFiniteLoss,
    #[error("{0}")]
    Invalid(String),
}
