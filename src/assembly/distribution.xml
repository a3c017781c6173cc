<?xml version="1.0" encoding="UTF-8"?>
<assembly xmlns="http://maven.apache.org/ASSEMBLY/2.2.0"
          xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
          xsi:schemaLocation="http://maven.apache.org/ASSEMBLY/2.2.0 https://maven.apache.org/xsd/assembly-2.2.0.xsd">
  <id>distribution</id>
  <formats>
    <format>tar.gz</format>
  </formats>

  <files>
    <file>
      <source>sluice</source>
      <fileMode>0755</fileMode>
      <lineEnding>unix</lineEnding>
    </file>
    <file>
      <source>${project.build.directory}/sluice.jar</source>
      <fileMode>0644</fileMode>
    </file>
    <file>
      <source>${project.build.directory}/completion.bash</source>
      <fileMode>0644</fileMode>
    </file>
    <file>
      <source>src/assembly/THIRD-PARTY.txt</source>
      <fileMode>0644</fileMode>
    </file>
  </files>

  <!-- These keep their paths in the checkout, so that the links in the docs work. -->
  <fileSets>
    <fileSet>
      <directory>${project.basedir}</directory>
      <outputDirectory/>
      <includes>
        <include>*.md</include>
        <include>LICENSE</include>
        <include>NOTICE</include>
        <include>examples/**</include>
        <include>monitoring/**</include>
        <include>topology-docs/**</include>
        <include>src/main/resources/dev/sluice/app/http/openapi.yaml</include>
      </includes>
      <excludes>
        <exclude>**/target/**</exclude>
      </excludes>
      <fileMode>0644</fileMode>
      <directoryMode>0755</directoryMode>
    </fileSet>
  </fileSets>

  <!-- Not a copy of target/lib, which can contain stale versions of a library. -->
  <dependencySets>
    <dependencySet>
      <outputDirectory>lib</outputDirectory>
      <useProjectArtifact>false</useProjectArtifact>
      <fileMode>0644</fileMode>
      <directoryMode>0755</directoryMode>
    </dependencySet>
  </dependencySets>
</assembly>
