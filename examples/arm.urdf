<?xml version="1.0"?>
<!-- A made-up arm: a turning base, a shoulder and an elbow, with a camera beside the tool. -->
<robot name="arm">
  <link name="base"/>
  <link name="turret"/>
  <link name="upper_arm"/>
  <link name="forearm"/>
  <link name="tool0"/>
  <link name="camera"/>
  <joint name="waist" type="continuous">
    <parent link="base"/>
    <child link="turret"/>
    <axis xyz="0 0 1"/>
  </joint>
  <joint name="shoulder" type="revolute">
    <parent link="turret"/>
    <child link="upper_arm"/>
    <origin xyz="0 0 0.2"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2" upper="2" effort="50" velocity="2"/>
  </joint>
  <joint name="elbow" type="revolute">
    <parent link="upper_arm"/>
    <child link="forearm"/>
    <origin xyz="0.4 0 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.6" upper="2.6" effort="30" velocity="2"/>
  </joint>
  <joint name="tool_mount" type="fixed">
    <parent link="forearm"/>
    <child link="tool0"/>
    <origin xyz="0.35 0 0"/>
  </joint>
  <joint name="camera_mount" type="fixed">
    <parent link="forearm"/>
    <child link="camera"/>
    <origin xyz="0.2 0 0.05"/>
  </joint>
</robot>
