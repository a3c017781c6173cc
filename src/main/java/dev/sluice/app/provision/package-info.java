/**
 * Creates a deployment's topics, validates and raises the settings of existing ones, and lists the
 * topics and ACLs for a cluster where Sluice may not create them.
 */
@NullMarked
package dev.sluice.app.provision;

import org.jspecify.annotations.NullMarked;
