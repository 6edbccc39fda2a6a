//! The environment variables that cudald's processes pass to each other.
//!
//! Users do not set these variables. The variables for settings are in `config`. The interposer gets
//! the names as C macros, and `_cudald_torch.py` spells out the two that it reads.

/// Counts the cudald processes between the build and this process. cudald sets it for each compiler
/// that it starts. If that compiler reaches cudald again through PATH, the inner cudald steps aside.
pub const DEPTH: &str = "CUDALD_DEPTH";

/// Names the real host compiler, when cudald stands in for it to edit the preprocessor's output.
pub const EDITED_COMPILER: &str = "CUDALD_EDIT_FOR";

/// Names the real cicc, when cudald stands in for it to keep the old warp scheduling.
pub const EDITED_CICC: &str = "CUDALD_EDIT_FOR_CICC";

/// Holds the number of the architecture that cudald writes into cicc's PTX, such as 60.
pub const PTX_TARGET: &str = "CUDALD_EDIT_TARGET";

/// Is set where ptxas gets that PTX anyway, so that cudald need not have it parsed.
pub const PTX_IS_ASSEMBLED: &str = "CUDALD_EDIT_ASSEMBLED";

/// Names the sccache that cudald starts the real host compiler or cicc with, when it wraps them.
/// sccache cannot stand in front of a wrapper, which it would send to its servers without the tool.
pub const EDITED_TOOLS_CACHE: &str = "CUDALD_EDIT_CACHE";

/// Names the view of a build under `cudald run` or `cudald env`. The shims cannot rely on
/// `CUDA_HOME`, because a Makefile may change it.
pub const VIEW: &str = "_CUDALD_VIEW";

/// Names the file in which a build collects notes and failures for its summary.
pub const LOG: &str = "_CUDALD_LOG";

/// Names the file in which a build collects its mended places, for `cudald run --report`.
pub const PLACES: &str = "_CUDALD_PLACES";

/// Names the file in which a build collects its compiles, for `cudald run --compile-commands`.
pub const COMPILE_COMMANDS: &str = "_CUDALD_COMPILE_COMMANDS";

/// Carries the log's path through a build tool that clears the environment. Only the interposer sets
/// and reads this variable, and it hides it from the programs themselves.
pub const HIDDEN_LOG: &str = "_CUDALD_HIDDEN_LOG";

/// Lists pairs of paths as `FROM:TO:FROM:TO`. The interposer and the build's compiles use each TO in
/// place of a FROM that is missing. While CMake configures, a pair can also name a script and its
/// edited copy.
pub const MAPPINGS: &str = "_CUDALD_PATHS";

/// Names the make that the `make` shim runs, when `cudald run` was given `gmake` or a path.
pub const MAKE_PROGRAM: &str = "CUDALD_MAKE";

/// Tells the interposer that the Makefile is written for the old SDK, so that it supplies a missing
/// `common.mk`.
pub const OLD_SDK: &str = "_CUDALD_SDK";

/// Marks everything that CMake starts while it configures. Compiles with this mark are feature tests,
/// and the interposer does not send a CMake with this mark to cudald a second time.
pub const CMAKE_CONFIGURES: &str = "_CUDALD_CMAKE";

/// Lists the architectures that a setup.py is told of where torch sees no GPU.
pub const ASSUMED_GPU: &str = "_CUDALD_ASSUMED_GPU";
