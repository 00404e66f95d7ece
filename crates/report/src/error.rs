use std::io;
use std::path::PathBuf;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot tell which kind of table {} should be; end its name in .csv or .xlsx", .0.display())]
    TableFormat(PathBuf),
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error("cannot draw a figure: {0}")]
    Chart(#[from] plotters::drawing::DrawingAreaErrorKind<io::Error>),
    #[error("cannot encode a picture: {0}")]
    Picture(#[from] image::ImageError),
    #[error("cannot encode a picture: {0}")]
    Jpeg(#[from] jpeg_encoder::EncodingError),
    #[error("cannot encode a picture: a side is over 65,535 pixels")]
    TooLarge(#[from] std::num::TryFromIntError),
    #[error("cannot lay out a page: {0}")]
    Page(#[from] askama::Error),
}
