//! The same code at other addresses.
//!
//! Where a hot loop falls within a cache line can move a time by several percent, and any change of size before it
//! moves it. So a binary is linked again with an object that pushes all its code along, and times are averaged.

use std::path::PathBuf;

use super::{Binary, BuildSettings, Prepared};
use crate::Error;
use crate::folders::empty_folder;
use crate::timing::function_order;

/// Functions are aligned to 16 bytes, so four steps take each through all its places in a 64-byte line, and across a page.
const STEP: usize = 1024 + 16;

const NOP_BYTES: usize = if cfg!(target_arch = "x86_64") { 1 } else { 4 };

/// Padding in `.text` would come after the functions that a variant puts in order, and leave those where they are. So
/// it goes before `.text`: there lld puts read-only data, and GNU ld puts `.init`, which runs once.
fn assembly(bytes: usize) -> String {
    let nops = bytes / NOP_BYTES;
    format!(
        ".section .padding,\"aR\",%progbits\n.zero {bytes}\n\
         .section .init,\"ax\",%progbits\n.rept {nops}\nnop\n.endr\n\
         .section .note.GNU-stack,\"\",%progbits\n"
    )
}

impl Prepared {
    /// `binary` itself, and then relinks of its objects, `count` in all. Only `binary` if it left no objects, as with
    /// BOLT or a build system of the manifest's own.
    pub fn paddings(&self, binary: &Binary, count: usize) -> Result<Vec<Binary>, Error> {
        let mut links = vec![binary.clone()];
        let Some(recipe) = binary.recipe.as_deref().filter(|_| count > 1 && binary.has_objects()) else {
            return Ok(links);
        };
        let order = function_order(&binary.path)?;
        for bytes in (1..count).map(|step| step * STEP) {
            let (objects_of, padding) = (Some(binary.clone()), Some(self.padding_object(bytes)?));
            let settings = BuildSettings { objects_of, padding, ..recipe.settings.clone() };
            let padded = self.build(&format!("{}.padded-{bytes}", recipe.label), &settings)?;
            if function_order(&padded.path)? != order {
                let (padded, first) = (padded.path.display(), binary.path.display());
                return Err(self.entry.problem(format!("{padded} has other functions than {first}, or another order")));
            }
            links.push(padded);
        }
        Ok(links)
    }

    fn padding_object(&self, bytes: usize) -> Result<PathBuf, Error> {
        let (folder, text) = (self.cached("padding").join(bytes.to_string()), assembly(bytes));
        self.entry.once(&folder, &super::key_of(&text), || {
            empty_folder(&folder)?;
            dynamis_files::write(&folder.join("padding.s"), &text)?;
            self.with_compilers(self.entry.script("assemble a padding", &[], &folder, r#""$CC" -c padding.s"#))?.run()
        })?;
        Ok(folder.join("padding.o"))
    }
}
