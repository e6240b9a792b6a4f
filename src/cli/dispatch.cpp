#include "cli/dispatch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "cli/command.hpp"
#include "cli/config.hpp"
#include "cli/cores.hpp"
#include "cli/flags.hpp"
#include "core/parallel.hpp"
#include "core/params/reference.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

constexpr double kDefaultTimeoutSeconds = 300;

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
    {"inspect", "Show a model's parameters, size and feature importance", "--model model.json", run_inspect},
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

void run(const Command& command, World& world, std::span<const std::string> arguments) {
  Invocation invocation{command.name, world, {}, {}, Console(false, false)};
  const Options& options = invocation.options;
  fail_together(world, [&] {  // one host may lack the config file
    invocation.options = read_options(command.name, arguments);
    invocation.switches = switches_from(options.settings);
    invocation.timeout_seconds = options.seconds("timeout").value_or(kDefaultTimeoutSeconds);
  });
  world.set_timeout(invocation.timeout_seconds);
  invocation.console =
      Console(world.rank() == 0, options.toggle("quiet").value_or(invocation.switches.quiet));

  const int share = share_of_cores(world);
  invocation.threads = invocation.switches.threads != 0 ? invocation.switches.threads : share;
  set_default_threads(invocation.threads);
  command.run(invocation);
}

}  // namespace

void run_command_line(World& world, std::span<const std::string> arguments) {
  const Console console(world.rank() == 0, false);
  if (arguments.empty()) throw InputError("no command was given\n\n" + overview());
  const std::string& first = arguments.front();
  const std::span<const std::string> rest = arguments.subspan(1);

  if (first == "--version") return console.print(version());
  if (first == "parameters") return console.print(parameter_reference());
  if (first == "help" || asks_for_help(first)) {
    return console.print(rest.empty() ? overview() : help_for(find_command(rest.front())));
  }
  const Command& command = find_command(first);
  if (std::ranges::any_of(rest, asks_for_help)) return console.print(help_for(command));
  run(command, world, rest);
}

}  // namespace shardboost
