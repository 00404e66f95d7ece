//! A file's own proof that it is whole. A wrong bit in a weight would otherwise pass unseen.

use safetensors::tensor::TensorView;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// Its tensor, of eight bytes.
pub const CHECKSUM: &str = "checksum";

/// Of the metadata and all other tensors, in any order.
pub fn checksum(metadata: &str, tensors: &[(String, TensorView)]) -> [u8; 8] {
    let hash = |(name, view): &(String, TensorView)| {
        xxh3_64_with_seed(view.data(), xxh3_64(name.as_bytes()))
    };
    let others = tensors.iter().filter(|(name, _)| name != CHECKSUM);
    let start = xxh3_64(metadata.as_bytes());
    others
        .map(hash)
        .fold(start, u64::wrapping_add)
        .to_le_bytes()
}
