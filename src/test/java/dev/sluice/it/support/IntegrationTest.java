package dev.sluice.it.support;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import java.util.Set;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.api.parallel.ResourceLocksProvider;

/**
 * Marks an integration test class. The class runs concurrently with one other class, runs its own
 * methods serially on one thread, and has exclusive use of a broker from {@link BrokerPool}.
 *
 * <p>Add {@code @Isolated} if the class asserts on timing or saturates a core. Add
 * {@code @Tag("slow")} to a class or method that only {@code mvn verify -Dslow} should run.
 */
@Target(ElementType.TYPE)
@Retention(RetentionPolicy.RUNTIME)
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock(providers = IntegrationTest.ClassLockProvider.class)
@ExtendWith(BrokerPool.class)
public @interface IntegrationTest {
  /** JUnit runs all methods of a class on one thread if the class holds a read-write lock. */
  final class ClassLockProvider implements ResourceLocksProvider {
    @Override
    public Set<Lock> provideForClass(Class<?> testClass) {
      return Set.of(new Lock(testClass.getName()));
    }
  }
}
