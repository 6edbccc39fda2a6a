//! Edits cicc's output.

/// Gives cicc's PTX the target with this number.
pub fn retargeted(ptx: &[u8], number: u32) -> Vec<u8> {
    let mut text = Vec::with_capacity(ptx.len());
    for line in ptx.split_inclusive(|&byte| byte == b'\n') {
        let tanh = line
            .trim_ascii()
            .strip_prefix(b"tanh.approx.f32")
            .map(String::from_utf8_lossy);
        if let Some(rest) = line.strip_prefix(b".target sm_") {
            let name = rest
                .iter()
                .take_while(|it| it.is_ascii_alphanumeric())
                .count();
            text.extend(
                format!(".target sm_{number}")
                    .bytes()
                    .chain(rest[name..].iter().copied()),
            );
        } else if let Some((to, from)) = tanh
            .as_ref()
            .and_then(|it| it.strip_suffix(';')?.split_once(','))
        {
            // cicc chooses this instruction for a fast tanhf, but it came with sm_75. The
            // replacement is more accurate: 1 - 2 / (e^2x + 1), or x itself below 1/128.
            let steps = format!(
                "{{ .reg .f32 x, y; .reg .pred p; mov.f32 x, {from}; mul.f32 y, x, 0f4038AA3B; \
                 ex2.approx.f32 y, y; add.f32 y, y, 0f3F800000; rcp.approx.f32 y, y; \
                 fma.rn.f32 y, y, 0fC0000000, 0f3F800000; .reg .f32 a; abs.f32 a, x; \
                 setp.lt.f32 p, a, 0f3C000000; selp.f32 {to}, x, y, p; }}\n"
            );
            text.extend(steps.bytes());
        } else {
            text.extend(line);
        }
    }
    text
}
