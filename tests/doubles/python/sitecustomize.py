"""Lets Kernel Tuner run on the double of the driver, in a Python that has this on PYTHONPATH.

NVIDIA's runtime library needs parts of the driver that are not documented, so the few calls that
Kernel Tuner makes to it go to the driver here.
"""

from importlib import import_module
from types import SimpleNamespace

driver = import_module("cuda.bindings.driver")
runtime = import_module("cuda.bindings.runtime")

SUCCESS = runtime.cudaError_t.cudaSuccess
PROPERTIES = SimpleNamespace(name=b"double", uuid=SimpleNamespace(bytes=bytes(16)))

vars(runtime).update(
    cudaDeviceGetAttribute=lambda attribute, device: driver.cuDeviceGetAttribute(
        driver.CUdevice_attribute(int(attribute)), device
    ),
    cudaGetDeviceProperties=lambda _: (SUCCESS, PROPERTIES),
    cudaDeviceGetPCIBusId=lambda *_: (SUCCESS, b"0000:00:00.0"),
    cudaDeviceSynchronize=driver.cuCtxSynchronize,
    cudaEventRecord=driver.cuEventRecord,
    cudaEventQuery=lambda _: (runtime.cudaError_t(int(driver.cuCtxSynchronize()[0])),),
    cudaEventElapsedTime=driver.cuEventElapsedTime,
)
