package dev.sluice.internal.validation;

/**
 * An API argument violates a {@link ArgumentConstraint}. The message names the parameter and its
 * value. A caller that read the argument from a configuration file can append advice in that file's
 * syntax.
 */
public final class ConstraintViolationException extends IllegalArgumentException {
  private final ArgumentConstraint constraint;

  public ConstraintViolationException(ArgumentConstraint constraint, String message) {
    super(message);
    this.constraint = constraint;
  }

  public ArgumentConstraint getConstraint() {
    return constraint;
  }
}
