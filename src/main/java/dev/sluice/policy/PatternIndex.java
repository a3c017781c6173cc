package dev.sluice.policy;

import dev.sluice.event.Tenant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Finds the first of many patterns that matches a tenant. It indexes the patterns in a trie of
 * prefixes, whose nodes each hold a trie of reversed suffixes, and tests only the patterns that
 * both tries select.
 */
final class PatternIndex {
  static final int NO_MATCH = Integer.MAX_VALUE;

  /** A node of a radix tree. A pattern adds at most five nodes, regardless of its length. */
  private static final class TrieNode {
    final Map<Byte, TrieNode> children = new HashMap<>(2);

    /** The first {@code depth} bytes are the path from the root to this node. */
    final byte[] path;

    final int depth;

    /** In the prefix trie: the suffixes of the patterns that have this prefix. */
    @Nullable TrieNode suffixTrie;

    /** In a suffix trie: the indexes of the patterns that have this suffix, in ascending order. */
    final List<Integer> patternIndexes = new ArrayList<>();

    TrieNode(byte[] path, int depth) {
      this.path = path;
      this.depth = depth;
    }

    /** Returns the node of {@code key}, and creates it if it is absent. */
    TrieNode insertKey(byte[] key) {
      TrieNode node = this;
      while (node.depth < key.length) {
        TrieNode child =
            node.children.computeIfAbsent(key[node.depth], _ -> new TrieNode(key, key.length));
        int mismatch = Arrays.mismatch(child.path, 0, child.depth, key, 0, key.length);
        if (mismatch >= 0 && mismatch < child.depth) {
          TrieNode branch = new TrieNode(key, mismatch);
          branch.children.put(child.path[mismatch], child);
          node.children.put(key[node.depth], branch);
          child = branch;
        }
        node = child;
      }
      return node;
    }
  }

  private final List<TenantPattern> patterns = new ArrayList<>();
  private final TrieNode prefixTrie = new TrieNode(new byte[0], 0);

  void add(TenantPattern pattern) {
    TrieNode node = prefixTrie.insertKey(pattern.getPrefix());
    if (node.suffixTrie == null) {
      node.suffixTrie = new TrieNode(new byte[0], 0);
    }
    byte[] suffix = pattern.getSuffix();
    byte[] reversedSuffix = new byte[suffix.length];
    for (int i = 0; i < suffix.length; i++) {
      reversedSuffix[i] = suffix[suffix.length - 1 - i];
    }
    node.suffixTrie.insertKey(reversedSuffix).patternIndexes.add(patterns.size());
    patterns.add(pattern);
  }

  /** Returns the insertion index of the first matching pattern, or {@link #NO_MATCH}. */
  int findFirstMatch(Tenant tenant) {
    byte[] name = tenant.bytes();
    int firstIndex = NO_MATCH;
    TrieNode node = prefixTrie;
    // Only the bytes at branches are compared here. TenantPattern.matches compares all of them.
    while (node != null) {
      firstIndex = findFirstMatchBySuffix(node.suffixTrie, tenant, firstIndex);
      node = node.depth < name.length ? node.children.get(name[node.depth]) : null;
    }
    return firstIndex;
  }

  private int findFirstMatchBySuffix(@Nullable TrieNode suffixTrie, Tenant tenant, int bestIndex) {
    byte[] name = tenant.bytes();
    int firstIndex = bestIndex;
    TrieNode node = suffixTrie;
    while (node != null) {
      for (int patternIndex : node.patternIndexes) {
        if (patternIndex < firstIndex && patterns.get(patternIndex).matches(tenant)) {
          firstIndex = patternIndex;
          break;
        }
      }
      node =
          node.depth < name.length ? node.children.get(name[name.length - 1 - node.depth]) : null;
    }
    return firstIndex;
  }
}
