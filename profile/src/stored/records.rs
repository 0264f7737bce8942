//! The shapes of version 1. They are a promise to users, so they stay apart from the model's types.

use dynamis_model::{
    Basis, BinaryProfile, BranchCount, CallCount, CostUnit, FunctionKey, FunctionProfile, Origin, Place, Profile,
    Scale, Transfer, TransferKind,
};
use serde::{Deserialize, Serialize};

use super::contents::ProfileFile;

#[derive(Serialize, Deserialize)]
pub(super) struct Document {
    format: String,
    version: u32,
    #[serde(with = "ScaleName")]
    scale: Scale,
    #[serde(with = "CostUnitName")]
    cost_unit: CostUnit,
    discriminators: bool,
    functions: Vec<FunctionRecord>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    binaries: Vec<BinaryRecord>,
}

#[derive(Serialize, Deserialize)]
struct FunctionRecord {
    name: String,
    symbol: Option<String>,
    file: String,
    line: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    aliases: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    units: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    library: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    always_inline: bool,
    calls: Option<f64>,
    #[serde(with = "OriginName")]
    calls_origin: Origin,
    cost: Option<f64>,
    /// Line, discriminator, count.
    lines: Vec<(u32, u32, f64)>,
    #[serde(with = "OriginName")]
    lines_origin: Origin,
    confidence: f64,
    /// Line, discriminator, index of the callee, count, indirect.
    callees: Vec<(u32, u32, usize, f64, bool)>,
    /// Line, column, count when true, count when false, probability.
    branches: Vec<(u32, u32, f64, f64, f64)>,
}

#[derive(Serialize, Deserialize)]
struct BinaryRecord {
    build_id: String,
    #[serde(with = "BasisName")]
    basis: Basis,
    /// Address, count.
    counts: Vec<(u64, f64)>,
    transfers: Vec<TransferRecord>,
}

/// From, to, kind, count.
#[derive(Serialize, Deserialize)]
struct TransferRecord(u64, u64, #[serde(with = "TransferKindName")] TransferKind, f64);

#[derive(Serialize, Deserialize)]
#[serde(remote = "Scale", rename_all = "lowercase")]
enum ScaleName {
    Relative,
    Absolute,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "CostUnit", rename_all = "lowercase")]
enum CostUnitName {
    Instructions,
    Samples,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Origin", rename_all = "lowercase")]
enum OriginName {
    Estimate,
    Model,
    Measured,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Basis", rename_all = "lowercase")]
enum BasisName {
    Executions,
    Samples,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "TransferKind", rename_all = "lowercase")]
enum TransferKindName {
    Jump,
    Call,
    Return,
}

impl Document {
    pub(super) fn new(format: &str, version: u32, ProfileFile { profile, binaries }: &ProfileFile) -> Self {
        Self {
            format: format.into(),
            version,
            scale: profile.scale,
            cost_unit: profile.cost_unit,
            discriminators: profile.has_discriminators,
            functions: profile.functions.iter().map(FunctionRecord::from).collect(),
            binaries: binaries.iter().map(BinaryRecord::from).collect(),
        }
    }

    pub(super) fn into_contents(self) -> Result<ProfileFile, String> {
        for function in &self.functions {
            if function.callees.iter().any(|call| call.2 >= self.functions.len()) {
                return Err(format!("`{}` calls a function that is not listed", function.name));
            }
            if function.counts().any(|count| count < 0.0) {
                return Err(format!("`{}` has a negative count", function.name));
            }
        }
        if self.binaries.iter().flat_map(BinaryRecord::counts).any(|count| count < 0.0) {
            return Err("an address has a negative count".into());
        }
        let profile = Profile {
            functions: self.functions.into_iter().map(Into::into).collect(),
            scale: self.scale,
            cost_unit: self.cost_unit,
            has_discriminators: self.discriminators,
        };
        Ok(ProfileFile { profile, binaries: self.binaries.into_iter().map(Into::into).collect() })
    }
}

impl FunctionRecord {
    fn counts(&self) -> impl Iterator<Item = f64> {
        let lines = self.lines.iter().map(|line| line.2);
        let callees = self.callees.iter().map(|call| call.3);
        let branches = self.branches.iter().flat_map(|branch| [branch.2, branch.3]);
        self.calls.into_iter().chain(self.cost).chain(lines).chain(callees).chain(branches)
    }
}

impl BinaryRecord {
    fn counts(&self) -> impl Iterator<Item = f64> {
        self.counts.iter().map(|count| count.1).chain(self.transfers.iter().map(|transfer| transfer.3))
    }
}

impl From<&FunctionProfile> for FunctionRecord {
    fn from(function: &FunctionProfile) -> Self {
        let FunctionKey { file, line, name, symbol } = function.key.clone();
        let call =
            |call: &CallCount| (call.place.line, call.place.discriminator, call.callee, call.count, call.indirect);
        let branch = |at: &BranchCount| (at.line, at.column, at.when_true, at.when_false, at.probability);
        Self {
            name,
            symbol,
            file,
            line,
            aliases: function.aliases.clone(),
            units: function.units.clone(),
            text: function.text.clone(),
            library: function.library,
            always_inline: function.always_inline,
            calls: function.calls,
            calls_origin: function.calls_origin,
            cost: function.cost,
            lines: function.lines.iter().map(|&(place, count)| (place.line, place.discriminator, count)).collect(),
            lines_origin: function.lines_origin,
            confidence: function.confidence,
            callees: function.callees.iter().map(call).collect(),
            branches: function.branches.iter().map(branch).collect(),
        }
    }
}

impl From<FunctionRecord> for FunctionProfile {
    fn from(record: FunctionRecord) -> Self {
        let line = |(line, discriminator, count)| (Place { line, discriminator }, count);
        let call = |(line, discriminator, callee, count, indirect)| CallCount {
            place: Place { line, discriminator },
            callee,
            count,
            indirect,
        };
        let branch = |(line, column, when_true, when_false, probability)| BranchCount {
            line,
            column,
            when_true,
            when_false,
            probability,
        };
        let mut lines: Vec<_> = record.lines.into_iter().map(line).collect();
        lines.sort_by_key(|&(place, _)| place);
        Self {
            cold: false,
            key: FunctionKey { file: record.file, line: record.line, name: record.name, symbol: record.symbol },
            aliases: record.aliases,
            units: record.units,
            text: record.text,
            library: record.library,
            always_inline: record.always_inline,
            calls: record.calls,
            calls_origin: record.calls_origin,
            cost: record.cost,
            lines,
            lines_origin: record.lines_origin,
            confidence: record.confidence,
            callees: record.callees.into_iter().map(call).collect(),
            branches: record.branches.into_iter().map(branch).collect(),
        }
    }
}

impl From<&BinaryProfile> for BinaryRecord {
    fn from(binary: &BinaryProfile) -> Self {
        let transfer = |&Transfer { from, to, kind, count }| TransferRecord(from, to, kind, count);
        Self {
            build_id: binary.build_id.clone(),
            basis: binary.basis,
            counts: binary.counts.clone(),
            transfers: binary.transfers.iter().map(transfer).collect(),
        }
    }
}

impl From<BinaryRecord> for BinaryProfile {
    fn from(BinaryRecord { build_id, basis, mut counts, transfers }: BinaryRecord) -> Self {
        let transfer = |TransferRecord(from, to, kind, count)| Transfer { from, to, kind, count };
        let mut transfers: Vec<_> = transfers.into_iter().map(transfer).collect();
        counts.sort_by_key(|&(address, _)| address);
        transfers.sort_by_key(|transfer| (transfer.from, transfer.to, transfer.kind));
        Self { build_id, basis, counts, transfers }
    }
}
