//! The perf.data file: samples, and the mappings that say which file each address of a process belongs to.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, BufReader, Seek};
use std::path::{Path, PathBuf};

use dynamis_elf::Binary;
use dynamis_profile::Error;
use linux_perf_data::linux_perf_event_reader::{
    EventRecord, Mmap2FileId, PerfEventType, RawData, RawEventRecord, RecordType,
};
use linux_perf_data::{AttributeDescription, Feature, PerfFileReader, PerfFileRecord};

use super::counts::{Samples, Weights, measurement};
use super::sample::Sample;
use super::{events, lengths, threads};
use crate::objects::{Recorded, open_objects, own_objects};
use crate::{Format, Measurement};

#[derive(Default)]
struct Recording {
    objects: Vec<Object>,
    /// The executable mappings of each process, by their start.
    processes: HashMap<i32, BTreeMap<u64, Mapping>>,
    /// By what they count.
    events: BTreeMap<String, Event>,
}

struct Object {
    path: String,
    build_id: Option<String>,
}

#[derive(Clone, Copy)]
struct Mapping {
    length: u64,
    file_offset: u64,
    object: usize,
}

#[derive(Default)]
struct Event {
    weights: Weights,
    /// By object, on file offsets.
    samples: BTreeMap<usize, Samples>,
}

pub(crate) fn read(paths: &[PathBuf], named: Option<Binary>) -> Result<Measurement, Error> {
    let mut recording = Recording::default();
    for path in paths {
        recording.add(path)?;
    }
    let mut notes = Vec::new();
    let event = events::choose(recording.events, |event| event.weights.samples, &mut notes);
    let event = event.ok_or_else(|| Error::unusable(&paths[0], "has no samples. Give the program more work"))?;
    let by_path: BTreeMap<_, _> = event
        .samples
        .iter()
        .map(|(&at, samples)| (&*recording.objects[at].path, (&recording.objects[at], samples)))
        .collect();
    let recorded = by_path.values().map(|(object, samples)| Recorded {
        path: &object.path,
        cost: samples.hits.values().chain(samples.runs.values()).sum(),
        build_id: object.build_id.as_deref(),
    });
    let own = own_objects(&paths[0], recorded.collect(), named.as_ref())?;
    let opened = open_objects(&paths[0], &own, named, &mut notes, |path, binary| difference(by_path[path].0, binary))?;
    let on_addresses = |(path, binary): (&str, Binary)| {
        let mut samples = by_path[path].1.translated(|offset| binary.address_of_offset(offset));
        samples.hits.values_mut().for_each(|periods| *periods = event.weights.in_samples(*periods));
        (binary, samples)
    };
    measurement(Format::PerfData, &opened.into_iter().map(on_addresses).collect::<Vec<_>>(), notes)
}

fn difference(object: &Object, binary: &Binary) -> Option<String> {
    match &object.build_id {
        // Older versions of perf pad a short id with zeros, and all cut a long one.
        Some(id) if id.starts_with(&binary.build_id) || binary.build_id.starts_with(id) => None,
        Some(id) => Some(format!("its build id is {id}, not {}", binary.build_id)),
        None => Binary::open(Path::new(&object.path))
            .is_ok_and(|measured| measured.build_id != binary.build_id)
            .then(|| format!("it ran {}, whose code differs", object.path)),
    }
}

impl Recording {
    fn add(&mut self, path: &Path) -> Result<(), Error> {
        let unreadable = |cause| match cause {
            linux_perf_data::Error::IoError(cause) => Error::reading(path)(cause),
            cause => Error::damaged(path, cause),
        };
        let mut file = File::open(path).map_err(Error::reading(path))?;
        let mut outline = lengths::checked(&file, path)?;
        if let Some(data) = outline.continued_data {
            file = threads::joined(path, data)?;
            outline = lengths::checked(&file, path)?;
        }
        file.rewind().map_err(Error::reading(path))?;
        let file = BufReader::new(file);
        let reader = if outline.is_pipe { PerfFileReader::parse_pipe(file) } else { PerfFileReader::parse_file(file) };
        let PerfFileReader { mut perf_file, mut record_iter } = reader.map_err(unreadable)?;
        if perf_file.features().has_feature(Feature::COMPRESSED) {
            return Err(Error::unusable(
                path,
                "is compressed. Record it without -z, or name the output of `perf script`",
            ));
        }
        self.processes.clear();
        let quantities: Vec<_> = perf_file.event_attributes().iter().map(quantity).collect();
        while let Some(record) = record_iter.next_record(&mut perf_file).map_err(unreadable)? {
            let PerfFileRecord::EventRecord { attr_index, record } = record else { continue };
            let taken = if record.record_type == RecordType::SAMPLE {
                let counts_lost = outline.counts_lost.get(attr_index) == Some(&true);
                Sample::read(&record, counts_lost).map(|sample| self.sample(&quantities[attr_index], &sample))
            } else {
                self.follow_processes(&record)
            };
            taken.map_err(|cause| Error::damaged(path, cause))?;
        }
        for listed in perf_file.build_ids().map_err(unreadable)?.values() {
            let object = self.object(&listed.path);
            let id = hexadecimal(&listed.build_id);
            if *self.objects[object].build_id.get_or_insert_with(|| id.clone()) != id {
                let problem = format!("measured two builds of {}. Record one build", self.objects[object].path);
                return Err(Error::unusable(path, problem));
            }
        }
        Ok(())
    }

    fn follow_processes(&mut self, record: &RawEventRecord) -> io::Result<()> {
        const EXECUTABLE: u32 = 4;
        match record.parse()? {
            EventRecord::Mmap(map) if map.is_executable => {
                self.map(map.pid, map.address, map.length, map.page_offset, map.path);
            }
            EventRecord::Mmap2(map) if map.protection & EXECUTABLE != 0 => {
                let object = self.map(map.pid, map.address, map.length, map.page_offset, map.path);
                if let Mmap2FileId::BuildId(id) = map.file_id {
                    self.objects[object].build_id = Some(hexadecimal(&id));
                }
            }
            EventRecord::Fork(fork) if fork.pid != fork.ppid => {
                let inherited = self.processes.get(&fork.ppid).cloned().unwrap_or_default();
                self.processes.insert(fork.pid, inherited);
            }
            EventRecord::Comm(command) if command.is_execve => drop(self.processes.remove(&command.pid)),
            _ => {}
        }
        Ok(())
    }

    fn map(&mut self, process: i32, start: u64, length: u64, file_offset: u64, path: RawData) -> usize {
        let object = self.object(&path.as_slice());
        let mappings = self.processes.entry(process).or_default();
        mappings.extract_if(start..start.saturating_add(length), |_, _| true).for_each(drop);
        mappings.insert(start, Mapping { length, file_offset, object });
        object
    }

    fn object(&mut self, path: &[u8]) -> usize {
        let path = String::from_utf8_lossy(path);
        self.objects.iter().position(|object| object.path == path).unwrap_or_else(|| {
            self.objects.push(Object { path: path.into_owned(), build_id: None });
            self.objects.len() - 1
        })
    }

    fn sample(&mut self, quantity: &str, sample: &Sample) {
        let event = self.events.entry(quantity.into()).or_default();
        let weight = event.weights.add(sample.period);
        let Some(mappings) = sample.process.and_then(|process| self.processes.get(&process)) else { return };
        let locate = |address: u64| {
            let (start, mapping) = mappings.range(..=address).next_back()?;
            let inside = Some(address - start).filter(|&inside| inside < mapping.length)?;
            Some((mapping.object, mapping.file_offset.checked_add(inside)?))
        };
        if let Some((object, offset)) = sample.address.and_then(locate) {
            *event.samples.entry(object).or_default().hits.entry(offset).or_default() += weight;
        }
        let branches: Vec<_> = sample.branches.iter().map(|&(from, to)| (locate(from), locate(to))).collect();
        let mut objects: Vec<_> = branches.iter().filter_map(|&(_, to)| Some(to?.0)).collect();
        objects.sort_unstable();
        objects.dedup();
        for object in objects {
            let offset = |place: Option<(usize, u64)>| place.filter(|place| place.0 == object).map(|place| place.1);
            let inside: Vec<_> = branches.iter().map(|&(from, to)| (offset(from), offset(to))).collect();
            event.samples.entry(object).or_default().add_branches(&inside);
        }
    }
}

/// A file that lacks its list of names still has each event's kind.
fn quantity(event: &AttributeDescription) -> String {
    match (event.name(), &event.attr.type_) {
        (Some(name), _) => events::quantity(name).into(),
        (None, PerfEventType::Hardware(kind, _unit)) => format!("{kind:?}"),
        (None, kind) => format!("{kind:?}"),
    }
}

fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
