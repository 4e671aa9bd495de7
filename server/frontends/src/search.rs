//! Searches that every file goes through. Preparing one costs as much as running it on a small file, so each is
//! prepared once.

/// The `memchr` finder of a constant.
macro_rules! finder {
    ($part:expr) => {{
        static FINDER: std::sync::LazyLock<memchr::memmem::Finder> =
            std::sync::LazyLock::new(|| memchr::memmem::Finder::new($part));
        &*FINDER
    }};
}

/// Whether a text holds any of these constants.
macro_rules! holds {
    ($text:expr, $($part:expr),+) => {
        $($crate::search::finder!($part).find($text.as_bytes()).is_some())||+
    };
}

pub(crate) use {finder, holds};
