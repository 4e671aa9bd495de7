/// `text` as one word of a POSIX shell, in quotes only if it needs them.
pub fn shell_word(text: &str) -> String {
    let is_plain = !text.is_empty() && text.chars().all(|it| it.is_ascii_alphanumeric() || "-_./=:,@+".contains(it));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
