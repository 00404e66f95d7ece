//! `--device`. The wheel's tests try it with the GPU's back end.
#![cfg(not(feature = "gpu"))]

use crate::support::{BRIEFLY, Desk};

#[test]
fn a_build_without_the_back_end_says_how_to_get_it() {
    let train = format!("train photos -o run {BRIEFLY} --device gpu");
    Desk::with_photos(3).is_misuse(&train, "--features gpu");
}
