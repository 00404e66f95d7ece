//! The adapter, its buffers, and what becomes of its failures.
#![allow(
    unsafe_code,
    reason = "CubeCL takes buffers, streams and replays on trust"
)]

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, OnceLock, PoisonError};

use cubecl::bytes::Bytes;
use cubecl::client::{Client, Graph};
use cubecl::prelude::*;
use cubecl::server::Handle;
use cubecl::wgpu::{AutoGraphicsApi, RuntimeOptions, WgpuDevice, try_init_setup};
use cubecl_environment::future::block_on;
use cubecl_environment::stream::StreamId;
use lithoscope_network::{Error, Result};

pub(crate) const QUAD_BYTES: usize = 16;
/// Kernels index with 32 bits.
const MOST_BUFFER_BYTES: u64 = 2 << 30;

/// The best adapter of this machine.
pub struct Gpu {
    pub name: String,
    pub(crate) client: Client,
    pub(crate) most_buffer_bytes: usize,
    turn: Mutex<()>,
}

#[derive(Clone)]
pub(crate) struct Buffer {
    handle: Handle,
    pub bytes: usize,
}

/// Launches that were recorded, to be run again without the host's work for each.
pub(crate) struct Program(Graph);

impl Gpu {
    /// Opens it on the first call.
    pub fn get() -> Result<&'static Self> {
        static GPU: OnceLock<std::result::Result<Gpu, String>> = OnceLock::new();
        let opened = GPU.get_or_init(|| caught(Self::open).and_then(|opened| opened));
        opened.as_ref().map_err(|cause| Error::NoGpu(cause.clone()))
    }

    /// Whether there is one that is no program on the CPU. It opens none, since a process that had
    /// only opened Mesa's was seen to crash as it ended.
    pub fn has_hardware() -> bool {
        let look = || {
            let backends = wgpu::Backends::PRIMARY;
            let usual = wgpu::InstanceDescriptor::new_without_display_handle();
            let instance = wgpu::Instance::new(wgpu::InstanceDescriptor { backends, ..usual });
            let adapters = block_on(instance.enumerate_adapters(backends));
            adapters
                .iter()
                .any(|it| it.get_info().device_type != wgpu::DeviceType::Cpu)
        };
        caught(look).unwrap_or(false)
    }

    fn open() -> std::result::Result<Self, String> {
        let device = WgpuDevice::default();
        let setup = try_init_setup::<AutoGraphicsApi>(&device, RuntimeOptions::default());
        let about = setup.map_err(|error| error.to_string())?.adapter.get_info();
        let mut client = cubecl::Device::Wgpu(device).client();
        // SAFETY: every thread then shares one stream, and `exclusively` lets one use it at a time.
        unsafe { client.set_stream(StreamId::current()) };
        let properties = client.properties();
        Ok(Self {
            name: about.name,
            most_buffer_bytes: properties.memory.max_page_size.min(MOST_BUFFER_BYTES) as usize,
            client,
            turn: Mutex::default(),
        })
    }

    /// `work` must not wait for rayon, whose other tasks may want the device too.
    pub(crate) fn exclusively<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let _turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        caught(work).map_err(Error::Gpu)?
    }

    pub(crate) fn reserve(&self, bytes: usize) -> Result<Buffer> {
        let bytes = bytes.max(1).next_multiple_of(QUAD_BYTES);
        if bytes > self.most_buffer_bytes {
            let [wanted, most] = [bytes, self.most_buffer_bytes].map(|it| it >> 20);
            return Err(failed(format!(
                "one layer needs {wanted} MB, and its buffers hold {most}"
            )));
        }
        let handle = self.client.empty(bytes);
        Ok(Buffer { handle, bytes })
    }

    pub(crate) fn upload<T: bytemuck::Pod>(&self, values: &[T]) -> Result<Buffer> {
        let buffer = self.reserve(size_of_val(values))?;
        self.write(&buffer, values);
        Ok(buffer)
    }

    /// Over the buffer's start.
    pub(crate) fn write<T: bytemuck::Pod>(&self, buffer: &Buffer, values: &[T]) {
        let length = size_of_val(values).next_multiple_of(QUAD_BYTES);
        let mut bytes = Vec::with_capacity(length);
        bytes.extend_from_slice(bytemuck::cast_slice(values));
        bytes.resize(length, 0);
        if length > 0 {
            self.client
                .write(&buffer.first(length), Bytes::from_bytes_vec(bytes));
        }
    }

    /// So many quads from the buffer's start, once all earlier work is done.
    pub(crate) fn read(&self, buffer: &Buffer, quads: usize) -> Result<Vec<f32>> {
        let bytes = self.client.read_one(buffer.first(quads * QUAD_BYTES));
        Ok(bytemuck::pod_collect_to_vec(
            &bytes.map_err(failed)?[..quads * QUAD_BYTES],
        ))
    }

    /// Runs the launches, and records them.
    pub(crate) fn record(&self, mut launch: impl FnMut() -> Result<()>) -> Result<Program> {
        self.client.graph_prepare().map_err(failed)?;
        let recorded = launch().and_then(|()| {
            self.client.start_capture().map_err(failed)?;
            launch()
        });
        let graph = self.client.stop_capture().map_err(failed);
        recorded.and(graph).map(Program)
    }

    /// Starts it, and does not wait.
    pub(crate) fn replay(&self, program: &Program) -> Result<()> {
        // SAFETY: a workspace owns its programs with their buffers, and is dropped before the
        // parameters are; `exclusively` keeps all work on one stream.
        unsafe { program.0.replay() }.map_err(failed)?;
        self.client.flush().map_err(failed)
    }
}

impl Buffer {
    pub fn argument(&self) -> BufferArg {
        // SAFETY: no kernel asks for a buffer's length; each is told the sizes that it works on.
        unsafe { BufferArg::from_raw_parts(self.handle.clone(), self.bytes / QUAD_BYTES) }
    }

    fn first(&self, bytes: usize) -> Handle {
        self.handle.clone().offset_end((self.bytes - bytes) as u64)
    }
}

/// Launches a kernel on a grid of workgroups, each of so many threads.
macro_rules! launch {
    ($gpu:expr, $kernel:expr, $grid:expr, $threads:expr, $($argument:expr),+ $(,)?) => {{
        let [x, y, z] = $grid.map(|count: usize| count as u32);
        let (grid, threads) = (cubecl::CubeCount::Static(x, y, z), cubecl::CubeDim::new_1d($threads as u32));
        #[allow(unsafe_code, clippy::macro_metavars_in_unsafe)]
        // SAFETY: kernels keep within the sizes that they are given, which are their buffers'.
        unsafe { $kernel(&$gpu.client, grid, threads, $($argument),+) };
    }};
}
pub(crate) use launch;

fn failed(cause: impl Display) -> Error {
    Error::Gpu(
        cause
            .to_string()
            .lines()
            .take(3)
            .collect::<Vec<_>>()
            .join(" "),
    )
}

/// wgpu and CubeCL panic where a driver fails them.
fn caught<T>(work: impl FnOnce() -> T) -> std::result::Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str);
        let message = message.or(panic.downcast_ref::<&str>().copied());
        message.unwrap_or("its driver gave no cause").to_owned()
    })
}
