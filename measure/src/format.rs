//! Makes the type `Format` from a table, so that a format is named in one place.

/// A row is `Variant: what a message calls it, whether a file's start is of it, its reader;`.
macro_rules! formats {
    ($($(#[$doc:meta])* $variant:ident: $name:literal, $is_start:expr, $read:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Format {
            $($(#[$doc])* $variant,)*
        }

        impl Format {
            fn of_start(start: &Start) -> Option<Self> {
                let rows: &[(Self, fn(&Start) -> bool)] = &[$((Self::$variant, $is_start),)*];
                rows.iter().find(|(_, is_start)| is_start(start)).map(|row| row.0)
            }

            fn reader(self) -> fn(&[PathBuf], Option<Binary>) -> Result<Measurement, Error> {
                match self {
                    $(Self::$variant => $read,)*
                }
            }
        }

        impl std::fmt::Display for Format {
            fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
                out.write_str(match self {
                    $(Self::$variant => $name,)*
                })
            }
        }
    };
}

pub(crate) use formats;
