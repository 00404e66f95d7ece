use std::io;
use std::path::PathBuf;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("recipe {name}: {problem}")]
    Recipe { name: String, problem: String },
    /// A flag's value, as opposed to a file's.
    #[error("{0}")]
    Setting(String),
    #[error("cannot start from the weights in {}: {cause}", path.display())]
    Weights {
        path: PathBuf,
        cause: lithoscope_network::Error,
    },
    #[error("cannot use {} as a model: {problem}", path.display())]
    Model { path: PathBuf, problem: String },
    #[error(
        "there is only one class to learn, {0:?}, and a classifier needs two or more. Give a \
         folder that holds one folder of photos per class, or a table with --labels"
    )]
    OneClass(String),
    #[error(
        "training diverged in epoch {epoch}: the loss is no longer a finite number (NaN). The \
         usual cause is too high a learning rate; try --lr well below {lr}"
    )]
    Diverged { epoch: usize, lr: f64 },
    #[error(
        "the model's scores are not finite numbers (NaN), so its weights are unusable; train it again"
    )]
    NonFiniteScores,
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error("cannot go on from {} ({cause}); delete it to start the training anew", path.display())]
    Checkpoint { path: PathBuf, cause: io::Error },
    #[error("{0}")]
    Memory(String),
    #[error("{} changed while it was being learned from; train again", .0.display())]
    Changed(PathBuf),
    #[error("cancelled")]
    Cancelled,
    #[error(transparent)]
    Photo(#[from] lithoscope_photos::Unreadable),
    #[error(transparent)]
    Network(#[from] lithoscope_network::Error),
}

pub(crate) fn read(path: &std::path::Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|cause| Error::Read {
        path: path.to_owned(),
        cause,
    })
}
