use std::fs;
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

use crate::repeats::{BUFFER_TOKENS, Finder, MEMO_TOKENS, Piece};
use crate::writer::VERSION;
use crate::*;

fn compacted(text: &[u8], regions: &[Region]) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace");
    compact(Path::new("text"), text, &path, regions).unwrap();
    (folder, path)
}

fn expanded(path: &Path) -> Vec<u8> {
    let mut text = Vec::new();
    expand(path, false, &mut text).unwrap().unwrap();
    text
}

fn region(names: &str) -> Region {
    names.split(' ').map(String::from).collect()
}

/// Nested loops around calls of forty functions.
fn loops() -> impl Strategy<Value = String> {
    (0..40).prop_map(|function| format!("f{function}\n")).prop_recursive(3, 40, 5, |inner| {
        (prop::collection::vec(inner, 1..6), 1..25_usize).prop_map(|(body, rounds)| body.concat().repeat(rounds))
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_trace_expands_back_with_any_regions(parts in prop::collection::vec(loops(), 1..5), order in prop::collection::vec(0..20_usize, 1..8)) {
        let text: String = order.iter().map(|at| parts[at % parts.len()].as_str()).collect();
        let first_calls = text.lines().take(3).map(String::from).collect();
        let (_folder, path) = compacted(text.as_bytes(), &[first_calls, region("f1 f2"), region("absent f3")]);
        prop_assert!(expanded(&path) == text.as_bytes());
        prop_assert_eq!(stats(&path).unwrap().calls, text.lines().count() as u64);
    }
}

#[test]
fn a_loop_is_a_repeat_and_a_buffer_in_the_memo_is_one_piece() {
    let mut finder = Finder::new();
    let repeat = Piece::Copy { distance: 2, length: 198 };
    assert_eq!(finder.cut(&[1, 2].repeat(100)), [Piece::Single(1), Piece::Single(2), repeat]);
    let irregular: Vec<_> = (0..1000).map(|at| at * at % 1009).collect();
    assert_eq!(finder.cut(&irregular).len(), 1000);
    finder.cut(&[7; 50]);
    assert_eq!(finder.cut(&irregular), [Piece::Copy { distance: 1050, length: 1000 }]);
}

#[test]
fn a_trace_longer_than_the_memo_comes_back() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace");
    let token_at = |at: usize| if at.is_multiple_of(100_003) { 2 } else { (at % 2) as Token };
    let length = 2 * MEMO_TOKENS + 2 * BUFFER_TOKENS;
    write_trace(&path, &[], |writer| {
        (0..3).try_for_each(|number| writer.token(&Event::Thread(number)).map(drop))?;
        (0..length).try_for_each(|at| writer.push(token_at(at)))
    })
    .unwrap();
    let mut reader = Reader::open(&path).unwrap();
    let mut at = 0;
    while let Some((_, tokens)) = reader.next().unwrap() {
        assert!(tokens.iter().zip(at..).all(|(&token, at)| token == token_at(at)));
        at += tokens.len();
    }
    assert_eq!(at, length);
    assert!(reader.size < 1000, "{} bytes", reader.size);
}

#[test]
fn regions_become_single_tokens_also_in_a_trace_that_is_compact_already() {
    let text = b"open\nread\nclose\nopen\nclose\nopen\nread\nclose\n";
    let (folder, plain) = compacted(text, &[]);
    let joined = folder.path().join("joined");
    compact(&plain, fs::File::open(&plain).unwrap(), &joined, &[region("open read"), region("open read close")])
        .unwrap();
    let stats = stats(&joined).unwrap();
    assert_eq!((stats.calls, stats.calls_in_regions, stats.shape.single), (8, 6, 4));
    assert_eq!(expanded(&joined), text);
}

#[test]
fn line_endings_and_marks_are_kept_but_do_not_change_the_counts() {
    let text = b"\xef\xbb\xbfmain\r\n\r\n# caf\xe9\r\nstep\r\nmain\nstep";
    let (_folder, path) = compacted(text, &[]);
    assert_eq!(expanded(&path), text);
    let profile = stats(&path).unwrap().profile;
    let calls: Vec<_> = profile.functions.iter().map(|function| (&*function.key.name, function.calls)).collect();
    assert_eq!(calls, [("main", Some(2.0)), ("step", Some(2.0))]);
}

#[test]
fn bad_files_are_refused_with_the_cause() {
    let (_folder, path) = compacted(b"a\nb\n", &[]);
    let whole = fs::read(&path).unwrap();
    let newer = [MAGIC, &[VERSION + 1]].concat();
    let cases = [
        (&[][..], "is empty"),
        (b"a\nb\n", "not a compact"),
        (&whole[..whole.len() - 3], "truncated"),
        (&newer, "Update"),
    ];
    for (bytes, cause) in cases {
        fs::write(&path, bytes).unwrap();
        assert!(stats(&path).unwrap_err().to_string().contains(cause), "{cause}");
    }
    let endless = compact(Path::new("text"), io::repeat(b'a'), &path, &[]).unwrap_err();
    assert!(endless.to_string().contains("not a call trace"));
    assert_eq!(fs::read(&path).unwrap(), newer);
}
