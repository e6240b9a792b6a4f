#include "cli/dispatch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "cli/agreement.hpp"
#include "cli/command.hpp"
#include "cli/config.hpp"
#include "cli/devices.hpp"
#include "cli/flags.hpp"
#include "core/params/convert.hpp"
#include "core/params/reference.hpp"
#include "core/util/parallel.hpp"
#include "dist/thread_communicator.hpp"
#include "rig/cores.hpp"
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
     "--data train.csv --label y [--valid valid.csv] --model model.json [PARAMETERS]", run_train},
    {"predict", "Write a model's predictions as CSV",
     "--data new.csv --model model.json [--out predictions.csv]", run_predict},
    {"cv", "Cross-validate one set of parameters",
     "--data train.csv --label y [--folds 5] [--out DIR] [PARAMETERS]", run_cv},
    {"sweep", "Search a space of parameters, and refit the best",
     "--config sweep.toml --out DIR [PARAMETERS]", run_sweep},
    {"select", "Choose features by recursive elimination",
     "--data train.csv --label y [--folds 5] [--step 1] --out DIR [PARAMETERS]", run_select},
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

// A lone process that trains drives each of its devices with a thread, unless one trial is to use fewer.
int count_workers(const Invocation& invocation) {
  const Options& options = invocation.options;
  if (!trains(invocation.command) && invocation.command != "doctor") return 1;
  if (invocation.world.size() > 1) {
    if (invocation.switches.device.cpu_workers == 1) return 1;
    throw InputError("under mpirun each rank is one worker; give --device cpu, and start more ranks");
  }
  const int devices = count_devices(invocation.switches.device);
  const Setting* shards = options.find("shards");
  if (shards == nullptr || is_one_of(invocation.command, "sweep doctor")) return devices;
  return static_cast<int>(std::clamp<std::int64_t>(as_integer(shards->value).value_or(devices), 1, devices));
}

void run_as_rank(const Command& command, const Invocation& given, World& world) {
  const int share = share_of_cores(world);
  const int threads = given.switches.threads != 0 ? given.switches.threads : share;
  set_default_threads(threads);
  const Console console(world.rank() == 0, given.options.toggle("quiet").value_or(given.switches.quiet));
  world.set_timeout(given.timeout_seconds);
  command.run({given.command, world, given.options, given.switches, console, threads, given.timeout_seconds,
               given.clock});
}

void run(const Command& command, World& world, std::span<const std::string> arguments) {
  Invocation invocation{command.name, world, {}, {}, Console(false, false)};
  const Options& options = invocation.options;
  fail_together(world, [&] {  // one host may lack the config file
    invocation.options = read_options(command.name, arguments);
    check_for_command_line(options.settings);
    for (const Dimension& searched : options.space) {
      for (const ParamValue& value : searched.extremes())
        check_for_command_line(std::array{searched.setting(value)});
    }
    invocation.switches = switches_from(options.settings);
    invocation.timeout_seconds = options.seconds("timeout").value_or(kDefaultTimeoutSeconds);
  });
  world.set_timeout(invocation.timeout_seconds);
  check_same_job(invocation, SHARDBOOST_VERSION);
  if (trains(command.name)) {
    const std::optional<std::string> warning = binding_warning(world);
    if (warning && invocation.switches.threads != 1) Console(world.rank() == 0, false).warn(*warning);
  }

  const int workers = count_workers(invocation);
  if (workers == 1) return run_as_rank(command, invocation, world);
  run_on_threads(workers, [&](World& threads) { run_as_rank(command, invocation, threads); });
}

}  // namespace

void run_command_line(World& world, std::span<const std::string> arguments) {
  const Console console(world.rank() == 0, false);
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
  run(command, world, rest);
}

}  // namespace shardboost
