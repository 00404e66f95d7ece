fn main() -> std::process::ExitCode {
    lithoscope::run(wild::args_os()).into()
}
