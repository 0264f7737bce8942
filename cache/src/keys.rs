//! What entries are stored under.

/// The namespace of a model's replies. They were paid for, so they outlive an upgrade or a repair of the store.
pub const REPLIES: &str = "replies";

/// One key from several parts, which cannot run into each other.
pub fn key<Part: AsRef<[u8]>>(parts: impl IntoIterator<Item = Part>) -> String {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&(part.as_ref().len() as u64).to_le_bytes()).update(part.as_ref());
    }
    hasher.finalize().to_hex().to_string()
}
