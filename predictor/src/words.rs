//! The words of source text and of a workload's description.

const LONGEST: usize = 7;

/// Calls `visit` with the stem of each word: `growHashTables` holds `grow`, `hash` and `tabl`.
pub fn for_each_stem(text: &str, mut visit: impl FnMut(&str)) {
    let bytes = text.as_bytes();
    let mut start = 0;
    for at in 0..=bytes.len() {
        let is_letter = bytes.get(at).is_some_and(u8::is_ascii_alphabetic);
        let starts_word = is_letter
            && at > start
            && bytes[at].is_ascii_uppercase()
            && (bytes[at - 1].is_ascii_lowercase() || bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase));
        if is_letter && !starts_word {
            continue;
        }
        if (2..=24).contains(&(at - start)) {
            let mut buffer = [0; 24];
            let word = &mut buffer[..at - start];
            word.copy_from_slice(&bytes[start..at]);
            word.make_ascii_lowercase();
            visit(stem(std::str::from_utf8(word).unwrap_or_default()));
        }
        start = if is_letter { at } else { at + 1 };
    }
}

fn stem(word: &str) -> &str {
    let endings = ["ing", "ers", "er", "ed", "es", "e", "s"];
    let bare =
        endings.iter().find_map(|ending| word.strip_suffix(ending).filter(|rest| rest.len() >= 4)).unwrap_or(word);
    &bare[..bare.len().min(LONGEST)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_split_into_stems() {
        let mut stems = Vec::new();
        for_each_stem("growHashTables(XMLParser *p) /* décodé, out_of_memory */", |stem| stems.push(stem.to_owned()));
        assert_eq!(stems, ["grow", "hash", "tabl", "xml", "pars", "cod", "out", "of", "memory"]);
    }
}
