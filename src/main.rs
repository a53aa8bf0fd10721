// Training frees and takes hundreds of large buffers a step. The system allocator returns each to
// the kernel, and then pays for its pages again.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    burn_ner::run_command_line()
}
