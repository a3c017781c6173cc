package dev.sluice.benchmark.harness;

import com.google.common.collect.Lists;
import java.util.ArrayList;
import java.util.List;

/** The running subjects of one workload, which are measured one at a time in each round. */
public final class SubjectGroup implements AutoCloseable {
  private final List<BenchmarkSubject> subjects = new ArrayList<>();

  /** Starts the subjects concurrently, and waits for the first output event of each. */
  public SubjectGroup(BenchmarkEnvironment environment, List<SubjectSpec> specs) {
    try {
      for (SubjectSpec spec : specs) {
        BenchmarkSubject subject = new BenchmarkSubject(environment, spec);
        subjects.add(subject);
        subject.start();
        subject.sendInTransaction(1);
      }
      subjects.forEach(subject -> subject.readAllSentEvents(BenchmarkSubject.OutputListener.NONE));
    } catch (RuntimeException e) {
      close();
      throw e;
    }
  }

  public List<BenchmarkSubject> getSubjects() {
    return subjects;
  }

  public List<BenchmarkSubject> getRoundOrder(int round) {
    return getRoundOrder(subjects, round);
  }

  /** Reverses the order in odd rounds, so that drift in the machine's speed biases no subject. */
  public static <T> List<T> getRoundOrder(List<T> elements, int round) {
    return round % 2 == 0 ? elements : Lists.reverse(elements);
  }

  @Override
  public void close() {
    subjects.forEach(BenchmarkSubject::close);
  }
}
