package dev.sluice.app.runtime;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandleProxies;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.List;

/** Replaces the JVM's handlers of SIGTERM and SIGINT, which would exit with 143 or 130. */
public final class SignalHandlers {
  private SignalHandlers() {}

  /** Runs {@code action} on each SIGTERM and SIGINT. */
  public static void registerStopHandler(Runnable action) {
    // Reflection avoids javac's warning about sun.misc.Signal, which cannot be suppressed.
    try {
      Class<?> signalClass = Class.forName("sun.misc.Signal");
      Class<?> handlerClass = Class.forName("sun.misc.SignalHandler");
      MethodHandle actionHandle =
          MethodHandles.publicLookup()
              .findVirtual(Runnable.class, "run", MethodType.methodType(void.class))
              .bindTo(action);
      Object handler =
          MethodHandleProxies.asInterfaceInstance(
              handlerClass, MethodHandles.dropArguments(actionHandle, 0, signalClass));
      for (String signalName : List.of("TERM", "INT")) {
        signalClass
            .getMethod("handle", signalClass, handlerClass)
            .invoke(
                null, signalClass.getConstructor(String.class).newInstance(signalName), handler);
      }
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("this JVM has no module jdk.unsupported, which handles signals", e);
    }
  }
}
