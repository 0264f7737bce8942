//! BOLT, which lays out a linked binary from a profile of its own instrumentation.

use std::ffi::OsString;

use dynamis_toolchain::llvm_tool;

use super::digests::{digest_of, key_of};
use super::{Binary, CorpusWorkload, Prepared, RunSettings};
use crate::Error;
use crate::folders::empty_folder;

const INSTRUMENT: &str =
    r#""$1" "$3" -instrument -instrumentation-file="$PWD/counts" -instrumentation-file-append-pid -o instrumented"#;
const OPTIMISE: &str = r#""$2" counts* >merged
"$1" "$3" -data=merged -reorder-blocks=ext-tsp -reorder-functions=cdsort -split-functions -split-all-cold -o "$4""#;

impl Prepared {
    /// `binary` must have been linked with `--emit-relocs`.
    pub fn bolt(&self, label: &str, binary: &Binary, workload: &CorpusWorkload) -> Result<Binary, Error> {
        let (entry, folder, path) = (&self.entry, self.cached("bolt"), self.cached("bin").join(label));
        let (bolt, merge) = (llvm_tool(&self.clang, "llvm-bolt")?, llvm_tool(&self.clang, "merge-fdata")?);
        let arguments = [&bolt, &merge, &binary.path, &path].map(OsString::from);
        self.input(workload)?;
        let seconds = entry.once(&path, &key_of(&(&binary.digest, self.workload_key(workload), OPTIMISE)), || {
            entry.announce(&format!("building {label}"));
            empty_folder(&folder)?;
            let step = |step, script| entry.script(step, &[], &folder, script).arguments(&arguments).run();
            Ok(step("instrument with BOLT", INSTRUMENT)?
                + self.run_locked(&folder.join("instrumented"), workload, &RunSettings::under([]))?.cpu_seconds
                + step("optimise with BOLT", OPTIMISE)?)
        })?;
        Ok(Binary { digest: digest_of(&path)?, path, build_seconds: binary.build_seconds + seconds, recipe: None })
    }
}
