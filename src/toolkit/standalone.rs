//! Old releases of NVIDIA's libraries that belong to no toolkit. One copy in the user's data folder
//! serves every toolkit, also those that cudald did not install.

use std::path::PathBuf;

use crate::error::Result;
use crate::paths::user_data;
use crate::text::shown;

#[derive(Debug, PartialEq, Eq)]
pub struct Standalone {
    /// The name that `cudald toolkit install` takes.
    pub name: &'static str,
    pub title: &'static str,
    /// Tells the user when a build uses this part.
    usage: &'static str,
    pub(super) wheels: &'static [&'static str],
    /// The only folders that are kept of those wheels.
    pub(super) folders: &'static [Folder],
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Folder {
    /// The folder's path inside the Python package `nvidia`.
    pub in_wheel: &'static str,
    pub installed: &'static str,
    /// A file whose presence shows that the folder is complete.
    pub file: &'static str,
}

/// Thrust and CUB 1.15.1. The wheel's libcu++ is not kept: it would hide the toolkit's.
#[rustfmt::skip]
pub static THRUST1: Standalone = Standalone {
    name: "thrust1", title: "Thrust and CUB 1.x", usage: "for the sources that need it",
    wheels: &["nvidia-cuda-cccl-cu11==11.8.*"],
    folders: &[
        Folder { in_wheel: "cuda_cccl/include/thrust", installed: "include/thrust",
            file: "version.h" },
        Folder { in_wheel: "cuda_cccl/include/cub", installed: "include/cub", file: "cub.cuh" },
    ],
};

/// These releases are built on their own libcu++, so they keep it.
#[rustfmt::skip]
const CCCL: &[Folder] = &[Folder { in_wheel: "cuda_cccl/include", installed: "include", file: "cub/cub.cuh" }];

#[rustfmt::skip]
pub static THRUST2_7: Standalone = Standalone {
    name: "thrust2.7", title: "Thrust and CUB 2.7", usage: "for the sources that need it",
    wheels: &["nvidia-cuda-cccl-cu12==12.8.90"], folders: CCCL,
};

#[rustfmt::skip]
pub static THRUST2_8: Standalone = Standalone {
    name: "thrust2.8", title: "Thrust and CUB 2.8", usage: "for the sources that need it",
    wheels: &["nvidia-cuda-cccl-cu12==12.9.27"], folders: CCCL,
};

/// cuDNN 8 contains its own runtime, and opens CUDA 12's cuBLAS and NVRTC through a run path to
/// `../../cublas/lib` and `../../nvrtc/lib`. Builds do not see those two libraries.
#[rustfmt::skip]
pub static CUDNN8: Standalone = Standalone {
    name: "cudnn8", title: "cuDNN 8", usage: "for builds with CUDALD_CUDNN8=1",
    wheels: &["nvidia-cudnn-cu12==8.*", "nvidia-cublas-cu12", "nvidia-cuda-nvrtc-cu12"],
    folders: &[
        Folder { in_wheel: "cudnn", installed: "cudnn", file: "lib/libcudnn.so.8" },
        Folder { in_wheel: "cublas/lib", installed: "cublas/lib", file: "libcublas.so.12" },
        Folder { in_wheel: "cuda_nvrtc/lib", installed: "nvrtc/lib", file: "libnvrtc.so.12" },
    ],
};

pub static ALL: [&Standalone; 4] = [&THRUST1, &THRUST2_7, &THRUST2_8, &CUDNN8];

impl Standalone {
    /// Returns the folder that the part is installed in, or would be.
    pub(super) fn place(&self) -> Result<PathBuf> {
        Ok(user_data()?.join("parts").join(self.name))
    }

    /// Returns the part's folder, if the part is installed and complete.
    pub fn root(&self) -> Option<PathBuf> {
        let root = self.place().ok()?;
        let has = |folder: &Folder| root.join(folder.installed).join(folder.file).is_file();
        self.folders.iter().all(has).then_some(root)
    }

    /// Returns a line that says where the part is, or how to get it.
    pub fn status(&self) -> String {
        let Standalone { name, title, .. } = self;
        match self.root() {
            Some(root) => format!("{title} ({name}) in {}, {}", shown(root), self.usage),
            None => format!("{title} is not installed; `cudald toolkit install {name}` gets it"),
        }
    }
}
