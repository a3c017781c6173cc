package dev.sluice.internal.streams.spec;

import dev.sluice.policy.Policies;
import java.util.function.Supplier;

/** Supplies policies that never change, so that a task needs no ticks to poll for updates. */
public record StaticPolicySupplier(Policies get) implements Supplier<Policies> {}
