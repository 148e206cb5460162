// Runs a schedule on tensors of one layout: checks them, allocates the outputs, and issues the steps.
#include <ATen/EmptyTensor.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <pybind11/stl.h>
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/autograd/python_variable.h>
#include <torch/csrc/utils/pybind.h>

#include <array>
#include <bit>
#include <span>
#include <variant>

namespace {

using Update = std::tuple<uintptr_t, size_t, int64_t>;  // an argument's address, and the tensor and offset that it gets
using Launch = std::array<uintptr_t, 4>;                // cuLaunchKernelEx, its configuration, kernel and arguments
using Step = std::variant<Launch, py::function>;        // the function returns a status

int issue(const Launch& launch) {
  const auto [function, config, kernel, arguments] = launch;
  const py::gil_scoped_release unlocked;  // a launch blocks while the card's queue is full
  return std::bit_cast<int (*)(uintptr_t, uintptr_t, uintptr_t, void*)>(function)(config, kernel, arguments, nullptr);
}

int issue(const py::function& function) { return function().cast<int>(); }

struct Launcher {
  c10::Device device;
  c10::Allocator* allocator;
  c10::DispatchKeySet keys;
  std::vector<at::Tensor> given, fresh;  // sizes and types only
  std::vector<Update> updates;
  std::vector<Step> steps;
  py::object capture_probe;  // raises while a CUDA graph is being captured
  py::object schedule;       // owns all that `updates` and `steps` point to

  bool fits(PyObject* object, const at::Tensor& like) const {
    if (!THPVariable_Check(object)) return false;
    const at::Tensor& x = THPVariable_Unpack(object);
    return x.device() == device && x.dtype() == like.dtype() && x.sizes() == like.sizes() && x.is_contiguous() &&
           address_of(x) % 16 == 0;
  }

  [[nodiscard]] bool fits(std::span<PyObject* const> arguments) const {
    const auto each = [this](PyObject* object, const at::Tensor& like) { return fits(object, like); };
    return std::equal(arguments.begin(), arguments.end(), given.begin(), given.end(), each) &&
           c10::impl::getDeviceGuardImpl(device.type())->getDevice() == device;
  }

  [[nodiscard]] py::list run(std::span<PyObject* const> arguments) const {
    c10::SmallVector<uintptr_t, 8> addresses;
    c10::SmallVector<at::TensorBase, 4> outputs;
    for (PyObject* object : arguments) addresses.push_back(address_of(THPVariable_Unpack(object)));
    for (const at::Tensor& like : fresh) {
      // What at::empty ends in, some microseconds sooner.
      outputs.push_back(at::detail::empty_generic(like.sizes(), allocator, keys, like.scalar_type(), {}));
      addresses.push_back(address_of(outputs.back()));
    }
    for (const auto& [argument, place, offset] : updates) {
      *std::bit_cast<uintptr_t*>(argument) = addresses[place] + offset;
    }
    for (const Step& step : steps) {
      const int status = std::visit([](const auto& kind) { return issue(kind); }, step);
      if (status != 0) throw std::runtime_error("a CUDA call failed with status " + std::to_string(status));
    }
    py::list results;
    for (at::TensorBase& output : outputs) results.append(at::Tensor(std::move(output)));
    return results;
  }

  static uintptr_t address_of(const at::TensorBase& x) { return std::bit_cast<uintptr_t>(x.data_ptr()); }
};

// Python calls this directly: pybind11's dispatch would be more cold code before the first launch.
PyObject* call(PyObject* capsule, PyObject* tuple) {
  HANDLE_TH_ERRORS
  const auto& launcher = *static_cast<const Launcher*>(PyCapsule_GetPointer(capsule, nullptr));
  const std::span<PyObject* const> arguments(PySequence_Fast_ITEMS(tuple), PyTuple_GET_SIZE(tuple));
  if (!launcher.fits(arguments)) Py_RETURN_NONE;
  py::list results = launcher.run(arguments);
  // After the launches, so that the GPU does not wait for it. Python then explains the refusal.
  if (!py::reinterpret_steal<py::object>(PyObject_CallNoArgs(launcher.capture_probe.ptr()))) {
    PyErr_Clear();
    Py_RETURN_NONE;
  }
  return results.release().ptr();
  END_HANDLE_TH_ERRORS
}

// A function that returns new outputs from the allocator of `sample`, or None if its tensors do not fit or a graph is
// being captured.
py::object make_launcher(const at::Tensor& sample, std::vector<at::Tensor> given, std::vector<at::Tensor> fresh,
                         std::vector<Update> updates, std::vector<Step> steps, py::object capture_probe,
                         py::object schedule) {
  static PyMethodDef method{"launcher", call, METH_VARARGS, nullptr};
  const py::capsule capsule(
      new Launcher{sample.device(), sample.storage().allocator(),
                   c10::DispatchKeySet(sample.options().computeDispatchKey()), std::move(given), std::move(fresh),
                   std::move(updates), std::move(steps), std::move(capture_probe), std::move(schedule)},
      [](void* launcher) { delete static_cast<Launcher*>(launcher); });
  return py::reinterpret_steal<py::object>(PyCFunction_New(&method, capsule.ptr()));
}

}  // namespace

PYBIND11_MODULE(hone_launcher, module) { module.def("make_launcher", make_launcher); }
