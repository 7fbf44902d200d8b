#pragma once

/// Puts off the signals that end a program, so that a command can clean up first.
namespace keyhole::tools {

/// From now on the first such signal is only noted. A second one kills at once.
void catch_interruptions();

bool interrupted() noexcept;
/// An eventfd that stays readable after an interruption. Negative before catch_interruptions().
int interruption_descriptor() noexcept;
/// Throws std::system_error with ECANCELED.
void throw_if_interrupted();

/// Ends the process by the signal that was noted, which tells a shell to stop its script too.
void die_if_interrupted();

}  // namespace keyhole::tools
