//! Tables as text: writing them, and reading them back.

mod read;
mod write;

pub(crate) use read::{Line, is_separator, lines_with_cells};
pub(crate) use write::{markdown_header, markdown_row};
