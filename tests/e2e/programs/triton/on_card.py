"""Tensors on the driver's current card, for programs without PyTorch."""

import ctypes
import time
import types

import numpy as np
import triton

cuda = ctypes.CDLL("libcuda.so.1")


def call(name, *arguments):
    assert getattr(cuda, name)(*arguments) == 0, name


context = ctypes.c_void_p()
call("cuInit", 0)
call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
call("cuCtxSetCurrent", context)

if tuple(map(int, triton.__version__.split(".")[:2])) < (3, 8):  # These ask PyTorch.
    from triton.backends.driver import GPUDriver
    from triton.backends.nvidia.driver import CudaDriver

    GPUDriver.__init__ = lambda _: None
    driver = CudaDriver()
    major = ctypes.c_int()
    call("cuDeviceGetAttribute", ctypes.byref(major), 75, 0)
    driver.get_current_device = driver.get_current_stream = lambda *_: 0
    driver.get_device_capability = lambda _: (major.value, 0)
    triton.runtime.driver.set_active(driver)


class Tensor:
    """A copy of an array, or with `view` a part of it."""

    def __init__(self, array):
        self.host = self.whole = np.ascontiguousarray(array).copy()
        self.address = ctypes.c_uint64()
        call("cuMemAlloc_v2", ctypes.byref(self.address), ctypes.c_size_t(self.host.nbytes))
        self.start = self.address.value
        self.upload()

    def view(self, index):
        part = object.__new__(Tensor)
        vars(part).update(vars(self), host=self.host[index])
        part.start += part.host.ctypes.data - self.host.ctypes.data
        return part

    dtype = property(lambda self: self.host.dtype)
    shape = property(lambda self: self.host.shape)
    _memory = property(lambda self: ctypes.c_void_p(self.whole.ctypes.data))

    @property
    def __cuda_array_interface__(self):
        return self.host.__array_interface__ | {"data": (self.data_ptr(), False)}

    def stride(self):
        return tuple(stride // self.host.itemsize for stride in self.host.strides)

    def element_size(self):
        return self.host.itemsize

    def data_ptr(self):
        return self.start

    def upload(self):
        call("cuMemcpyHtoD_v2", self.address, self._memory, ctypes.c_size_t(self.whole.nbytes))

    def numpy(self):
        call("cuCtxSynchronize")
        call("cuMemcpyDtoH_v2", self._memory, self.address, ctypes.c_size_t(self.whole.nbytes))
        return self.host.copy()

    def clone(self):
        return self.numpy()

    def zero_(self):
        self.copy_(0)

    def copy_(self, values):
        self.numpy()
        self.host[...] = values
        self.upload()


def time_once(launch, **_):
    """For `do_bench`, since Triton's own needs PyTorch."""
    launch()
    start = time.perf_counter()
    launch()
    call("cuCtxSynchronize")
    return [time.perf_counter() - start] * 3


def scratch_memory(size, _alignment, _stream):
    return types.SimpleNamespace(data_ptr=Tensor(np.zeros(size, np.uint8)).data_ptr)
