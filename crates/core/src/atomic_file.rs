use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// A file that replaces its path whole, at [`commit`](Self::commit), or not at all.
pub struct AtomicFile {
    draft: NamedTempFile,
    path: PathBuf,
}

impl AtomicFile {
    /// Starts the name of a file that is being written, or whose writer was killed.
    pub const DRAFT_PREFIX: &str = ".lithoscope-draft-";

    pub fn create(path: &Path) -> io::Result<Self> {
        let folder = path.parent().unwrap_or(path);
        // `File::create_new` gives the usual permissions; a temporary file's are private.
        let draft = tempfile::Builder::new()
            .prefix(Self::DRAFT_PREFIX)
            .make_in(folder, |draft| File::create_new(draft))?;
        Ok(Self {
            draft,
            path: path.to_owned(),
        })
    }

    pub fn commit(self) -> io::Result<()> {
        self.draft.as_file().sync_all()?;
        self.draft.persist(self.path)?;
        Ok(())
    }

    /// Creates, fills and commits a file.
    pub fn save(path: &Path, contents: &[u8]) -> io::Result<()> {
        let mut file = Self::create(path)?;
        file.write_all(contents)?;
        file.commit()
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.draft.as_file_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.draft.flush()
    }
}

impl Seek for AtomicFile {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.draft.seek(position)
    }
}
