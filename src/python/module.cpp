// The extension module fabricast._core, which runs requests with the GIL released. python/fabricast/ wraps it
// in the public Python API.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <atomic>

#include "api/failure.hpp"
#include "base/version.hpp"
#include "python/keywords.hpp"
#include "python/requests.hpp"

namespace fabricast::python {
namespace {

namespace py = pybind11;

/// Converts `text` to a Python str, replacing invalid UTF-8, which messages can contain because they quote
/// file names and contents.
py::object decode_utf8(const std::string& text) { return py::bytes(text).attr("decode")("utf-8", "replace"); }

/// One invocation of a command. One thread calls run(), and other threads may call get_progress() or
/// request_stop().
class CommandCall {
 public:
  /// Runs `command` with `operands` and `options`. Returns the tuple (exit status, JSON report or error
  /// message, warnings), or None if request_stop() interrupted the run.
  py::object run(const std::string& command, const Operands& operands, py::dict options) {
    std::vector<std::string> warnings;
    const api::RunContext context{
        .on_progress = [this](double fraction) { progress_ = fraction; },
        .on_warning = [&](const std::string& message) { warnings.push_back(message); },
        .stop_token = stop_source_.get_token(),
        .option_spelling = format_keyword_name};
    try {
      KeywordArguments keywords(std::move(options));
      const JsonReport report = run_without_gil(bind_request(command, operands, keywords), context);
      return make_outcome(report.has_faults ? 1 : 0, report.text, warnings);
    } catch (const Interrupted&) {
      return py::none();
    } catch (const std::exception&) {
      const api::CommandFailure failure =
          api::to_command_failure(std::current_exception(), format_keyword_name);
      return make_outcome(failure.exit_status, failure.message, warnings);
    }
  }

  void request_stop() { stop_source_.request_stop(); }
  double get_progress() const { return progress_; }

 private:
  static JsonReport run_without_gil(const BoundRequest& request, const api::RunContext& context) {
    const py::gil_scoped_release gil_release;
    return request(context);
  }

  static py::object make_outcome(int status, const std::string& text,
                                 const std::vector<std::string>& warnings) {
    py::list messages;
    for (const std::string& warning : warnings) messages.append(decode_utf8(warning));
    return py::make_tuple(status, decode_utf8(text), messages);
  }

  std::stop_source stop_source_;
  std::atomic<double> progress_ = 0;
};

std::vector<std::string> list_keywords(const std::string& command) {
  KeywordArguments keywords{py::dict()};
  bind_request(command, {}, keywords);
  return keywords.get_known_names();
}

void define_module(py::module_& core) {
  core.def("get_version", get_version);
  core.def("list_keywords", list_keywords, py::arg("command"));
  py::class_<Operands>(core, "Operands")
      .def(py::init())
      .def_readwrite("positionals", &Operands::positionals)
      .def_readwrite("scenario_file", &Operands::scenario_file)
      .def_readwrite("scenario_text", &Operands::scenario_text)
      .def_readwrite("swept_keys", &Operands::swept_keys);
  py::class_<CommandCall>(core, "Call")
      .def(py::init())
      .def("run", &CommandCall::run, py::arg("command"), py::arg("operands"), py::arg("options"))
      .def("request_stop", &CommandCall::request_stop)
      .def("get_progress", &CommandCall::get_progress);
}

}  // namespace
}  // namespace fabricast::python

// NOLINTNEXTLINE: the macro's own names and variables
PYBIND11_MODULE(_core, core) { fabricast::python::define_module(core); }
