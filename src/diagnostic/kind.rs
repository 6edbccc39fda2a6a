//! The stable names of findings. docs/diagnostics.md has a section for each.

macro_rules! kinds {
    ($($variant:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Kind { $($variant,)* }

        impl Kind {
            pub const ALL: &[Kind] = &[$(Kind::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Kind::$variant => $name,)* }
            }
        }
    };
}

kinds! {
    MissingExternC = "missing-extern-c",
    CallerMissingExternC = "caller-missing-extern-c",
    SignatureMismatch = "signature-mismatch",
    FortranName = "fortran-name",
    CxxAbiMismatch = "cxx-abi-mismatch",
    MixedThrust = "mixed-thrust",
    UncertainSum = "uncertain-sum",
    MixedDialects = "mixed-dialects",
    WithheldMend = "withheld-mend",
    StaticDefinition = "static-definition",
    HiddenDefinition = "hidden-definition",
    TemplateKernel = "template-kernel",
    RemovedCudaApi = "removed-cuda-api",
    NeedsNewerCuda = "needs-newer-cuda",
    AmbiguousNamespace = "ambiguous-namespace",
    RemovedTorchApi = "removed-torch-api",
    SampleKit = "sample-kit",
    UndefinedCudaSymbol = "undefined-cuda-symbol",
    SuspiciousCudaName = "suspicious-cuda-name",
    DriverNotLinked = "driver-not-linked",
    UndefinedSymbol = "undefined-symbol",
    NotExported = "not-exported",
    ForgottenInput = "forgotten-input",
    NeedsOpenmp = "needs-openmp",
    MultipleDefinition = "multiple-definition",
    MissingMpi = "missing-mpi",
    OldOpenssl = "old-openssl",
    Needs64Bits = "needs-64-bits",
    LibraryFileName = "library-file-name",
    LibraryOrder = "library-order",
    UnsyncedWarpCall = "unsynced-warp-call",
    StringSymbol = "string-symbol",
    UnsyncedPtx = "unsynced-ptx",
    SynchronizeInKernel = "synchronize-in-kernel",
    ArchitectureTooOld = "architecture-too-old",
    NeedsRdc = "needs-rdc",
    DeviceSymbolInSharedLibrary = "device-symbol-in-shared-library",
    UndefinedDeviceSymbol = "undefined-device-symbol",
    MissingDeviceLink = "missing-device-link",
    DeviceLinkWithoutModules = "device-link-without-modules",
    StaleDeviceLink = "stale-device-link",
    OverlappingDeviceLinks = "overlapping-device-links",
    DeviceLinkArchitecture = "device-link-architecture",
    NotPic = "not-pic",
    ForeignObject = "foreign-object",
    HostLto = "host-lto",
    ClangDeviceCode = "clang-device-code",
    MixedToolkits = "mixed-toolkits",
    MixedCudart = "mixed-cudart",
    UnsupportedHostCompiler = "unsupported-host-compiler",
    MissingCompiler = "missing-compiler",
    ViewPath = "view-path",
    MissingToolkit = "missing-toolkit",
    MissingSubmodule = "missing-submodule",
    MissingPythonHeaders = "missing-python-headers",
    MissingDependency = "missing-dependency",
    MissingFile = "missing-file",
    SourceLeftOut = "source-left-out",
    CompilerKilled = "compiler-killed",
    ClearedEnvironment = "cleared-environment",
    UnknownGpu = "unknown-gpu",
    CmakeVersion = "cmake-version",
    FailedStep = "failed-step",
    BrokenToolkit = "broken-toolkit",
    MissingToolkitPart = "missing-toolkit-part",
    LibraryNotFound = "library-not-found",
    UnloadableLibrary = "unloadable-library",
    NeedsLdLibraryPath = "needs-ld-library-path",
    StaleLibrary = "stale-library",
    ShadowedLibrary = "shadowed-library",
    RunpathNotInherited = "runpath-not-inherited",
    MissingSymbolVersion = "missing-symbol-version",
    DriverStub = "driver-stub",
    NotVerified = "not-verified",
    WheelTooOld = "wheel-too-old",
    TorchMismatch = "torch-mismatch",
    BuildMachinePath = "build-machine-path",
    UnmetRequirement = "unmet-requirement",
    IsolatedBuild = "isolated-build",
    NoDriver = "no-driver",
    DriverDoesNotStart = "driver-does-not-start",
    NoCodeForGpu = "no-code-for-gpu",
    DriverTooOld = "driver-too-old",
    UnreadableDeviceCode = "unreadable-device-code",
}

impl Kind {
    /// Whether the fault is in this machine's tools, and not in the source that showed it.
    pub fn is_about_tools(self) -> bool {
        matches!(
            self,
            Kind::UnsupportedHostCompiler
                | Kind::MissingCompiler
                | Kind::BrokenToolkit
                | Kind::MissingToolkitPart
        )
    }
}

impl serde::Serialize for Kind {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_explains_exactly_these_findings() {
        let manual = include_str!("../../docs/diagnostics.md");
        let explained: Vec<_> = manual
            .lines()
            .filter_map(|line| line.strip_prefix("### "))
            .collect();
        assert_eq!(
            explained,
            Kind::ALL.iter().map(|kind| kind.name()).collect::<Vec<_>>()
        );
    }
}
