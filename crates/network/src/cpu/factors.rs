//! Puts the sides of a product into the formats that it reads.

use lithoscope_kernels::{Apply, Format, Isa, Matrix, MatrixMut, fix_rows, pair_rows};

use super::arena::Scratch;

/// In place if it is held so, else in scratch.
pub fn as_factor<'a>(
    isa: Isa,
    matrix: Matrix<'a>,
    format: Format,
    scratch: &mut Scratch<'a>,
) -> Matrix<'a> {
    let layout = matrix.layout();
    if layout.format == format {
        return matrix;
    }
    let target = scratch.take(format, layout.rows, layout.strips);
    write_factor(isa, matrix, target);
    *target
}

pub fn write_factor(isa: Isa, source: Matrix, target: MatrixMut) {
    match target.format() {
        Format::Bf16Pairs | Format::FixedPairs => pair_rows(isa, source, target),
        Format::Fixed => fix_rows(isa, source, target),
        Format::F32 | Format::Bf16 => Apply::copy(source, target).run(isa),
    }
}
