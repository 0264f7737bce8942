//! Dynamis's own profiles and traces, as measurements.

use std::path::PathBuf;

use dynamis_elf::Binary;
use dynamis_profile::{Error, stored};

use crate::{Format, Measurement, text_of};

pub(crate) fn read_stored(paths: &[PathBuf], binary: Option<Binary>) -> Result<Measurement, Error> {
    if let Some(second) = paths.get(1) {
        return Err(Error::unusable(second, "is a second Dynamis profile. Record the runs together, from one script"));
    }
    let mut contents = stored::parse(&paths[0], &text_of(&paths[0])?)?;
    if let Some(binary) = binary.filter(|_| !contents.binaries.is_empty()) {
        let Some(index) = contents.binaries.iter().position(|counts| counts.build_id == binary.build_id) else {
            let cause = format!("its build id is {}, not {}", contents.binaries[0].build_id, binary.build_id);
            return Err(Error::OtherBinary { path: paths[0].clone(), binary: binary.path, cause });
        };
        contents.binaries[..=index].rotate_right(1);
    }
    Ok(Measurement { format: Format::Dynamis, contents, notes: Vec::new() })
}

pub(crate) fn read_traces(paths: &[PathBuf]) -> Result<Measurement, Error> {
    Ok(Measurement { format: Format::Trace, contents: dynamis_trace::profile_of(paths)?.into(), notes: Vec::new() })
}
