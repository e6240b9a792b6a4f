#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "cli/command.hpp"
#include "core/params/convert.hpp"
#include "core/params/reference.hpp"
#include "dist/thread_communicator.hpp"
#include "run/destinations.hpp"
#include "run/devices.hpp"
#include "run/options.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

struct Command {
  std::string_view name;
  std::string_view purpose;
  std::string_view usage;
  void (*run)(const Invocation&);
};

constexpr auto kCommands = std::to_array<Command>({
    {"train", "Train a model",
     "--data train.csv --label y [--valid valid.csv] --model model.json [PARAMETERS]", run_training_command},
    {"predict", "Write a model's predictions as CSV",
     "--data new.csv --model model.json [--out predictions.csv]", run_predict},
    {"cv", "Cross-validate one set of parameters",
     "--data train.csv --label y [--folds 5] [--out DIR] [PARAMETERS]", run_training_command},
    {"sweep", "Search a space of parameters, and refit the best",
     "--config sweep.toml --out DIR [PARAMETERS]", run_training_command},
    {"select", "Choose features by recursive elimination",
     "--data train.csv --label y [--folds 5] [--step 1] --out DIR [PARAMETERS]", run_training_command},
    {"report", "Rewrite a sweep's report.html, also while it runs", "DIR", run_report},
    {"export", "Write a model for XGBoost or LightGBM to load",
     "--model model.json --format xgboost|lightgbm --out FILE", run_export},
    {"inspect", "Show a model's parameters, size and feature importance", "--model model.json", run_inspect},
    {"doctor", "Check the devices, the ranks and the links between them", "[--device cuda]", run_doctor},
});

std::string overview() {
  std::string text =
      "Gradient-boosted trees on GPUs and CPUs.\n\nUsage: shardboost COMMAND [OPTIONS]\n\nCommands:\n";
  for (const Command& command : kCommands) text += fmt::format("  {:<12}{}\n", command.name, command.purpose);
  return text +
         "  parameters  Print the reference for all parameters\n\n"
         "shardboost COMMAND --help lists a command's options, and shardboost --version what this build "
         "has.\n"
         "Every command also runs under mpirun.\n";
}

std::string help_for(const Command& command) {
  return fmt::format("{}.\n\nUsage: shardboost {} {}\n{}", command.purpose, command.name, command.usage,
                     describe_flags(command.name));
}

std::string version() {
  const auto yes_or_no = [](bool has) { return has ? "yes" : "no"; };
  return fmt::format("shardboost {}\nCUDA: {}\nNCCL: {}\nMPI: {}\n", SHARDBOOST_VERSION,
                     yes_or_no(SHARDBOOST_HAS_CUDA != 0), yes_or_no(SHARDBOOST_HAS_NCCL != 0),
                     yes_or_no(built_with_mpi()));
}

bool asks_for_help(const std::string& argument) { return argument == "--help" || argument == "-h"; }

const Command& find_command(const std::string& name) {
  std::vector<std::string_view> names = {"parameters", "--help", "--version"};
  for (const Command& command : kCommands) {
    if (command.name == name) return command;
    names.push_back(command.name);
  }
  if (name.starts_with("--") && find_option(name.substr(2, name.find('=') - 2)) != nullptr)
    throw InputError(fmt::format("a command must come before {}; shardboost --help lists them", name));
  throw InputError(fmt::format(R"(unknown command "{}"; did you mean "{}"? shardboost --help lists them)",
                               name, nearest(name, names)));
}

Options read_options(std::string_view command, std::span<const std::string> arguments) {
  Options flags = parse_flags(command, arguments);
  if (flags.find("config") == nullptr) return flags;
  Options options = read_config(flags.text("config"));
  options.override_with(flags);
  return options;
}

// A lone process that trains drives each of its devices with a thread.
int count_workers(const Invocation& invocation) {
  if (invocation.spec == nullptr && invocation.command != "doctor") return 1;
  if (invocation.world.size() > 1) {
    if (invocation.devices.choice.cpu_workers == 1) return 1;
    throw InputError("under mpirun each rank is one worker; give --device cpu, and start more ranks");
  }
  const int devices = count_devices(invocation.devices.choice);
  return invocation.spec != nullptr ? invocation.spec->count_workers(devices) : devices;
}

void run_as_rank(const Command& command, const Invocation& given, World& world) {
  const int threads = take_cores(world, given.devices.threads);
  Console console(world.rank() == 0,
                  given.options.toggle("quiet").value_or(switches_from(given.options.settings).quiet));
  world.set_timeout(given.devices.timeout_seconds);
  command.run(
      {given.command, world, given.options, given.devices, given.spec, console, threads, given.clock});
}

void run(const Command& command, World& world, std::span<const std::string> arguments, Console& console) {
  Options options;
  DeviceSpec devices;
  Invocation invocation{command.name, world, options, devices, nullptr, console};
  fail_together(world, [&] {  // one host may lack the config file
    options = read_options(command.name, arguments);
    check_for_command_line(options.settings);
    for (const Dimension& searched : options.space) {
      for (const ParamValue& value : searched.extremes())
        check_for_command_line(std::array{searched.setting(value)});
    }
    devices = device_spec(options);
  });
  world.set_timeout(devices.timeout_seconds);
  check_same_job(invocation, SHARDBOOST_VERSION);

  std::optional<RunSpec> spec;
  if (trains(command.name)) {
    follow_earlier_run(world, command.name, options);
    fail_together(world, [&] { invocation.spec = &spec.emplace(make_run_spec(command.name, options)); });
    const std::optional<std::string> warning = binding_warning(world);
    if (warning && devices.threads != 1) console.warn(*warning);
  }

  const int workers = count_workers(invocation);
  if (workers == 1) return run_as_rank(command, invocation, world);
  run_on_threads(workers, [&](World& threads) { run_as_rank(command, invocation, threads); });
}

}  // namespace

void run_command_line(World& world, std::span<const std::string> arguments) {
  Console console(world.rank() == 0, false);
  if (arguments.empty()) throw InputError("no command was given\n\n" + overview());
  const std::string& first = arguments.front();
  const std::span<const std::string> rest = arguments.subspan(1);

  if (is_one_of(first, "--version -V version")) return console.print(version());
  const bool helps = first == "help" || asks_for_help(first);
  if (helps && (rest.empty() || asks_for_help(rest.front()))) return console.print(overview());
  if ((helps ? rest.front() : first) == "parameters") return console.print(parameter_reference());
  if (helps) return console.print(help_for(find_command(rest.front())));
  const Command& command = find_command(first);
  if (std::ranges::any_of(rest, asks_for_help)) return console.print(help_for(command));
  run(command, world, rest, console);
}

}  // namespace shardboost
